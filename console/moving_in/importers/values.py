"""Single values of foreign files, which people edit by hand."""

import re
from collections.abc import Mapping
from typing import Any

from wakeline.common.errors import BadInput, quoted
from wakeline.common.fields import Fields, Flag, named_fields, validated
from wakeline.model.job_fields import JobId
from wakeline.model.messages import digest


class _FlagValue(Fields):
    value: Flag


class _Named(Fields):
    id: JobId


def flag(value: object, name: str) -> bool:
    try:
        return validated(_FlagValue, {"value": value}).value
    except BadInput:
        raise BadInput(
            f"{quoted(value)} is neither true nor false", "Write one of them.", field=name
        ) from None


def number(value: object, name: str) -> float:
    try:
        if not isinstance(value, bool) and abs(found := float(str(value))) < 10**15:
            return found
    except ValueError:
        pass
    raise BadInput(f"{quoted(value)} is not a number", "Give a number.", field=name)


def text(value: object) -> str:
    """Empty also for the words with which programs wrote a missing value."""
    word = str(value).strip() if isinstance(value, str | int | float) and not isinstance(value, bool) else ""
    return "" if word.lower() in ("null", "none", "undefined") else word


def words(value: object) -> list[str]:
    items = value if isinstance(value, list) else text(value).split(",")
    return list(dict.fromkeys(word for item in items if (word := text(item))))


def group(value: object) -> dict[str, Any]:
    """A mapping with its keys as we spell them, and without its nulls. Empty for anything else."""
    if not isinstance(value, Mapping):
        return {}
    return {name: item for name, item in named_fields(value).items() if item is not None}


def job_id(value: object) -> str | None:
    """The id itself where it is one of ours, else one that follows from it."""
    if not (given := text(value)):
        return None
    try:
        return validated(_Named, {"id": given}).id
    except BadInput:
        return digest(given)[:12]


def without_colours(copied: str) -> str:
    """Text as a terminal showed it."""
    return re.sub(r"\x1b\[[0-9;]*[mK]", "", copied)


def job_name(value: object) -> str | None:
    """Hermes names a job after the start of its prompt, line breaks and all."""
    return " ".join(re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", without_colours(text(value))).split())[:200] or None
