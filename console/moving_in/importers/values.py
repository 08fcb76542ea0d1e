"""Reads single values from other programs' files. People edit those by hand, so any type may turn up."""

import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from wakeline.common.errors import BadInput, quoted
from wakeline.common.fields import Fields, Flag, named_fields, validated
from wakeline.model.field_types import JobId
from wakeline.model.messages import digest


class _FlagValue(Fields):
    value: Flag


class _JobIdValue(Fields):
    id: JobId


def flag(value: object, name: str) -> bool:
    try:
        return validated(_FlagValue, {"value": value}).value
    except BadInput:
        raise BadInput(
            f"{quoted(value)} is neither true nor false", "Write one of them.", field=name
        ) from None


def number(value: object, name: str) -> float:
    with suppress(ValueError):
        found = float(str(value))
        if abs(found) < 10**15:  # false for infinity and NaN too
            return found
    raise BadInput(f"{quoted(value)} is not a number", "Give a number.", field=name)


def text(value: object) -> str:
    """A string or a number as text. Empty for anything else, and for words such as "null" that mean no value."""
    if isinstance(value, bool) or not isinstance(value, str | int | float):
        return ""
    word = str(value).strip()
    if word.lower() in ("null", "none", "undefined"):
        return ""
    return word


def words(value: object) -> list[str]:
    """The items of a list or of comma-separated text, without empty ones and repeats."""
    items = value if isinstance(value, list) else text(value).split(",")
    texts = [text(item) for item in items]
    return list(dict.fromkeys(word for word in texts if word))


def list_of(value: object) -> list[Any]:
    """The value if it is a list. Empty for anything else."""
    return value if isinstance(value, list) else []


def mapping_of(value: object) -> dict[Any, Any]:
    """A copy of a mapping, with its keys as they are written. Empty for anything else."""
    return dict(value) if isinstance(value, Mapping) else {}


def fields_of(value: object) -> dict[str, Any]:
    """A mapping with its keys spelled as field names, and without its nulls. Empty for anything else."""
    if not isinstance(value, Mapping):
        return {}
    return {name: item for name, item in named_fields(value).items() if item is not None}


def job_id(value: object) -> str | None:
    """A foreign job's id if it is valid here, or else a digest of it. None if there is none."""
    given = text(value)
    if not given:
        return None
    try:
        return validated(_JobIdValue, {"id": given}).id
    except BadInput:
        return digest(given)[:12]


def reasoning_of(value: object) -> str | None:
    """Our word for a level of reasoning. None if the model is left to choose."""
    if value is None or value == "":
        return None
    word = str(value).strip().lower()
    return {"ultra": "max", "adaptive": None, "off": "none", "false": "none"}.get(word, word)


def without_colours(copied: str) -> str:
    """Removes the colour codes from text that was copied from a terminal."""
    return re.sub(r"\x1b\[[0-9;]*[mK]", "", copied)


def job_name(value: object) -> str | None:
    """A name on one line. Hermes names a job after the start of its prompt, which may have line breaks."""
    plain = re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", without_colours(text(value)))
    return " ".join(plain.split())[:200] or None


def variable_reference(name: str) -> str:
    """`${NAME}`, which stands for a variable's value in config.yaml."""
    return "${" + name + "}"
