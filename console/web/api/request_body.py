"""The base of the models that describe the body of a request."""

from pydantic import ConfigDict

from wakeline.common.fields import Fields


class RequestBody(Fields):
    # FastAPI silences a needless warning of pydantic's while it makes a route. A validator that is built later than
    # that would print the warning.
    model_config = ConfigDict(defer_build=False)
