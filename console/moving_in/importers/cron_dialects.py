"""Cron expressions as croniter (Hermes) and Croner (OpenClaw) read them, said in Debian's terms."""

import re
from typing import Literal

from console.moving_in.importers.drafts import Draft
from wakeline.common.errors import BadInput, quoted
from wakeline.schedules.spelling import tidy

_RANGES = ((0, 59), (0, 23), (1, 31), (1, 12), (0, 6))


def in_debians_terms(expr: str, seconds: Literal["first", "last"], draft: Draft) -> str:
    """A schedule's text that fires when `expr` did. Other text than a cron expression is left alone."""
    fields = tidy(expr).split()
    if len(fields) not in (5, 6) or not all(re.fullmatch(r"[0-9*?,/-]+", field) for field in fields[:2]):
        return expr
    fields = ["*" if field == "?" else field for field in fields]
    if len(fields) == 6:
        second = fields.pop(0 if seconds == "first" else 5)
        step = re.fullmatch(r"(?:\*|0(?=/))(?:/([1-9][0-9]?))?", second)
        if step and set(fields) == {"*"} and 60 % int(step[1] or 1) == 0:
            return f"every {step[1] or 1}s"
        if not re.fullmatch("[0-5]?[0-9]", second):
            raise BadInput(
                f"{quoted(expr)} fires several times within a minute",
                "Give five fields, or an interval such as 'every 15s'.",
                field="schedule",
            )
        if int(second):
            draft.warnings.append(f"schedule: it fires at the start of the minute, not at second {second}.")
    # Debian takes */2 for a star, and then wants the date and the weekday to match. These want either.
    either = "*" not in (fields[2], fields[4])
    return " ".join(
        ",".join(_term(term, *_RANGES[index], either and index in (2, 4)) for term in field.split(","))
        for index, field in enumerate(fields)
    )


def _term(term: str, low: int, high: int, starless: bool) -> str:
    if starless and term.startswith("*"):
        return f"{low}-{high}{term[1:]}"
    if start := re.fullmatch(r"([0-9]{1,2})(/[0-9]+)", term):
        return f"{start[1]}-{high}{start[2]}"
    wrapped = re.fullmatch(r"([0-9]{1,2})-([0-9]{1,2})", term)
    if wrapped and low <= int(wrapped[2]) < int(wrapped[1]) <= high:
        return f"{wrapped[1]}-{high},{low}-{wrapped[2]}"
    return term
