"""Allows for two things that people type into config.yaml: `''` for "not set", and a point that groups thousands."""

import re
from collections.abc import Iterator, Mapping
from typing import Any, TypeVar

from pydantic import BaseModel

from wakeline.common.errors import BadInput
from wakeline.common.fields import field_name, validated

M = TypeVar("M", bound=BaseModel)


def validated_without_blanks(model: type[M], values: dict[str, Any]) -> M:
    """Like `validated`, but a blank text counts as not set wherever it would be refused. It is removed from `values`.

    A blank that a setting accepts keeps its meaning, as in `toolsets: ''`, which gives the agent no tools.
    """
    while True:
        try:
            return validated(model, values)
        except BadInput as error:
            if not _remove_if_blank(values, (error.field or "").split(".")):
                raise


def _remove_if_blank(values: object, path: list[str]) -> bool:
    if not isinstance(values, dict) or not path:
        return False
    for key, value in values.items():
        if path[0] not in (key, field_name(key)):
            continue
        if isinstance(value, str) and not value.strip():
            del values[key]
            return True
        return _remove_if_blank(value, path[1:])
    return False


def grouping_warnings(written: Mapping[str, Any], read: BaseModel, prefix: str = "") -> Iterator[str]:
    """Says how each whole number that is written like `150.000` has been read."""
    for key, value in written.items():
        name = field_name(key)
        setting = getattr(read, name, None)
        if isinstance(value, Mapping) and isinstance(setting, BaseModel):
            yield from grouping_warnings(value, setting, f"{prefix}{name}.")
        elif isinstance(setting, int) and re.fullmatch(r"[1-9]\d{0,2}\.\d{3}", str(value).strip()):
            yield f"{prefix}{name}: {value} is read as {setting}. Write it without a point."
