"""Field types that jobs and settings share, and the step that turns a failed validation into one error."""

import re
from collections.abc import Mapping
from typing import Annotated, Any, TypeVar

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PlainSerializer,
    ValidationError,
    model_validator,
)

from wakeline.common.durations import parse_duration
from wakeline.common.errors import BadInput, quoted, suggestion

M = TypeVar("M", bound=BaseModel)

_SIZE = re.compile(r"(\d{1,15}(?:\.\d{1,9})?)\s*(?:([kmgt])i?)?b?", re.IGNORECASE)
_UNIT_BYTES = {"": 1, "k": 2**10, "m": 2**20, "g": 2**30, "t": 2**40}
# An error never quotes the value of these fields, since it may be a secret.
_SECRET_FIELDS = {"env", "api_key", "headers"}


def field_name(key: object) -> str:
    """A key as the models spell it: `Retry-Delay` becomes `retry_delay`."""
    return re.sub(r"[\s-]+", "_", str(key).strip().lower())


def named_fields(value: Mapping[Any, Any]) -> dict[str, Any]:
    """The mapping with its keys as we spell them. Two spellings of one key are refused."""
    fields: dict[str, Any] = {}
    for key, item in value.items():
        name = field_name(key)
        if name in fields:
            raise BadInput("it is given twice", "Keep one.", field=name)
        fields[name] = item
    return fields


def parse_size(value: object) -> int:
    """The bytes in a size such as `512m`."""
    match = _SIZE.fullmatch(str(value).strip())
    if not match:
        raise BadInput(f"{quoted(value)} is not a size", "Write it like 512m or 2g.")
    number, unit = match.groups(default="")
    return int(float(number) * _UNIT_BYTES[unit.lower()])


def _checked_text(value: str) -> str:
    if "\0" in value:
        raise BadInput("it holds a NUL character", "Remove it.")
    return value


def _word(value: object) -> object:
    if isinstance(value, str):
        return value.strip().lower()
    return value


def _not_bool(value: object) -> object:
    if isinstance(value, bool):
        raise BadInput(f"{str(value).lower()} is not a number", "Give a number.")
    return value


def _listed(value: object) -> object:
    if isinstance(value, list | tuple):
        return value
    return [value]


def _words(value: object) -> object:
    if isinstance(value, str):
        return value.replace(",", " ").split()
    return value


def _seconds(value: object) -> float:
    try:
        return parse_duration(value)
    except BadInput as error:
        raise BadInput(error.cause, error.fix) from None


def _seconds_as_json(seconds: float) -> float:
    """A whole number is written as 300, not as 300.0."""
    if seconds == int(seconds):
        return int(seconds)
    return seconds


# Markers for `Annotated`, which prepare a value before pydantic checks its type.
Word = BeforeValidator(_word)  # ignores letter case and surrounding space
Listed = BeforeValidator(_listed)  # takes a single value as a list of one
Split = BeforeValidator(_words)  # takes a text as a list, split at commas and spaces
NotBool = BeforeValidator(_not_bool)  # refuses true and false, which would count as 1 and 0
AsBytes = BeforeValidator(parse_size)
AsSeconds = BeforeValidator(_seconds)

Text = Annotated[str, AfterValidator(_checked_text)]
Words = Annotated[tuple[Text, ...], Split, Field(max_length=256)]
Flag = Annotated[bool, Word]
Size = Annotated[int, AsBytes]
Seconds = Annotated[float, AsSeconds, PlainSerializer(_seconds_as_json, return_type=Any, when_used="json")]


class Fields(BaseModel):
    """A group of fields that users write. A null means the default; an unknown name is refused."""

    # `defer_build` builds a model's validator at its first use, since no process uses all the models.
    model_config = ConfigDict(defer_build=True, frozen=True, coerce_numbers_to_str=True, allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _known_names(cls, value: object) -> object:
        if not isinstance(value, Mapping):
            return value
        known = cls.model_fields
        fields = value
        if not fields.keys() <= known.keys():
            fields = named_fields(fields)
        for name in fields.keys() - known.keys():
            fix = suggestion(name, known) or f"The fields are {', '.join(known)}."
            raise BadInput("there is no such field", fix, field=name[:80])
        return {name: item for name, item in fields.items() if item is not None}


def validated(model: type[M], value: object) -> M:
    """The value as a model, or BadInput that names the first wrong field."""
    try:
        return model.model_validate(value)
    except ValidationError as failure:
        detail = failure.errors()[0]
    # A union adds the name of the branch that it tried, such as `tuple[str, ...]`.
    path = [str(part) for part in detail["loc"] if "[" not in str(part)]
    inner = detail.get("ctx", {}).get("error")
    if isinstance(inner, BadInput):
        is_named_already = bool(path) and path[-1] == inner.field
        if inner.field and not is_named_already:
            path.append(inner.field)
        raise BadInput(inner.cause, inner.fix, field=".".join(path))
    field = ".".join(path)
    if detail["type"] == "missing":
        raise BadInput("it is missing", "Add it.", field=field)
    wanted = re.sub(r"^\w+ should", "It should", detail["msg"].split(", unable to")[0])
    if detail["type"] == "model_type":
        wanted = "It should be a group of `name: value` fields"
    shown = "this value"
    if _SECRET_FIELDS.isdisjoint(path):
        shown = quoted(detail["input"])
    raise BadInput(f"{shown} cannot be used", f"{wanted}.", field=field)
