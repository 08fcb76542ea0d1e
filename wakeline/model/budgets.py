"""A budget of tokens and dollars, as a job or a profile sets it."""

from typing import Annotated

from pydantic import BeforeValidator, Field

from wakeline.common.fields import Fields, NotBool


def _amount(value: object) -> object:
    if not isinstance(value, str):
        return value
    text = value.strip().lower().removeprefix("$")
    scale = {"k": 10**3, "m": 10**6}.get(text[-1:])
    return round(float(text[:-1]) * scale) if scale and text[:-1].replace(".", "", 1).isdigit() else text


Tokens = Annotated[int, NotBool, BeforeValidator(_amount), Field(ge=1, le=10**12)]
Dollars = Annotated[float, NotBool, BeforeValidator(_amount), Field(ge=0, le=10**6)]


class Budget(Fields):
    run_tokens: Tokens | None = None
    run_cost: Dollars | None = None
    daily_tokens: Tokens | None = None
    daily_cost: Dollars | None = None
