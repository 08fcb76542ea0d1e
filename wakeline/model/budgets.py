"""A budget of tokens and dollars, as a job or a profile sets it."""

import re
from typing import Annotated

from pydantic import BeforeValidator, Field

from wakeline.common.fields import Fields, NotBool

_SCALES = {"k": 10**3, "m": 10**6}


def _amount(value: object) -> object:
    """Reads amounts such as `50k` and `$0.50`. Any other text is left for pydantic to read or refuse."""
    if not isinstance(value, str):
        return value
    text = value.strip().lower().removeprefix("$")
    for suffix, scale in _SCALES.items():
        number = text.removesuffix(suffix)
        if text.endswith(suffix) and number.replace(".", "", 1).isdigit():
            return round(float(number) * scale)
    return text


def _tokens(value: object) -> object:
    """Tokens come whole, so in `150.000` or `150,000` the mark can only group thousands."""
    if isinstance(value, str) and re.fullmatch(r"[1-9]\d{0,2}([.,' ]\d{3})+", value.strip()):
        return re.sub(r"\D", "", value)
    return _amount(value)


Tokens = Annotated[int, NotBool, BeforeValidator(_tokens), Field(ge=1, le=10**12)]
Dollars = Annotated[float, NotBool, BeforeValidator(_amount), Field(ge=0, le=10**6)]


class Budget(Fields):
    run_tokens: Tokens | None = Field(
        default=None,
        description="The most tokens that one run may use, with its retries. A run that needs more fails.",
    )
    run_cost: Dollars | None = Field(
        default=None, description="The most US dollars that one run may cost, with its retries."
    )
    daily_tokens: Tokens | None = Field(
        default=None,
        description="The most tokens in one day, which ends at midnight in the profile's zone. "
        "Once they are spent, runs are skipped.",
    )
    daily_cost: Dollars | None = Field(
        default=None,
        description="The most US dollars in one day. A limit on cost does not hold a model whose price is "
        "unknown.",
    )
    monthly_tokens: Tokens | None = Field(
        default=None,
        description="The most tokens in one calendar month, in the profile's zone. "
        "One notice is sent at 80%. Once they are spent, runs are skipped.",
    )
    monthly_cost: Dollars | None = Field(
        default=None, description="The most US dollars in one calendar month. One notice is sent at 80%."
    )

    @property
    def limits_cost(self) -> bool:
        return any(cost is not None for cost in (self.run_cost, self.daily_cost, self.monthly_cost))
