"""The `reasoning` setting and job field: how hard a model thinks before it replies."""

from typing import Annotated, Literal

from pydantic import BeforeValidator

from wakeline.common.fields import Word


def _off_as_none(value: object) -> object:
    if value in (False, "false", "off"):
        return "none"
    return value


Effort = Literal["none", "minimal", "low", "medium", "high", "xhigh", "max"]
Reasoning = Annotated[Effort, BeforeValidator(_off_as_none), Word]
