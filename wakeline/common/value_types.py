"""Classifies a model's fields by the type of their value, so that flags, forms and docs can be made from the model."""

from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from pydantic.fields import FieldInfo

from wakeline.common.durations import format_duration
from wakeline.common.fields import AsBytes, AsSeconds

ValueType = Literal["text", "integer", "number", "switch", "choice", "duration", "size", "list"]

_BY_CLASS: dict[Any, ValueType] = {
    int: "integer",
    float: "number",
    bool: "switch",
    Literal: "choice",
    tuple: "list",
}
_MEBIBYTE = 2**20


def value_type_of(field: FieldInfo) -> ValueType:
    """The type of the field's value. A field that fits none of the other types counts as text."""
    annotation, metadata = _unwrapped(field)
    if AsSeconds in metadata:
        return "duration"
    if AsBytes in metadata:
        return "size"
    return _BY_CLASS.get(get_origin(annotation) or annotation, "text")


def choices_of(field: FieldInfo) -> tuple[str, ...]:
    """The values of a `Literal` field. Any other field has none."""
    annotation, _ = _unwrapped(field)
    if get_origin(annotation) is Literal:
        return get_args(annotation)
    return ()


def value_text(value: Any, value_type: ValueType) -> str:
    """A stored value as a user would write it, such as `5m` for a duration of 300."""
    if value is None:
        return ""
    if value_type == "duration":
        return format_duration(value)
    if value_type == "size" and value % _MEBIBYTE == 0:
        return f"{value // _MEBIBYTE}m"
    if isinstance(value, bool):
        return str(value).lower()
    if value_type == "list":
        return ", ".join(value)
    return str(value)


def _unwrapped(field: FieldInfo) -> tuple[Any, list[Any]]:
    """The field's type without `| None` and `Annotated`, and the metadata that `Annotated` carried."""
    annotation: Any = field.annotation
    if get_origin(annotation) in (Union, UnionType):
        members = [member for member in get_args(annotation) if member is not NoneType]
        if len(members) == 1:
            annotation = members[0]
    if get_origin(annotation) is Annotated:
        inner, *metadata = get_args(annotation)
        return inner, metadata
    return annotation, field.metadata
