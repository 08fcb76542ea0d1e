"""Defines `job_field`, which declares a field of `Job` with all that flags, forms, tools and docs need to know."""

from dataclasses import dataclass
from enum import Enum
from typing import Any, NamedTuple

from pydantic import BaseModel, Field

from wakeline.common.value_types import ValueType, choices_of, value_text, value_type_of
from wakeline.model.reach_rules import FieldReach

# The types that a request may give for each type of value. They are loose, because `Job` checks the value later
# and its errors name the fix.
_INPUT_TYPES: dict[ValueType, Any] = {
    "text": str,
    "integer": int,
    "number": float,
    "switch": bool,
    "choice": str,
    "duration": float | str,
    "size": float | str,
    "list": list[str],
}


class FieldGroup(Enum):
    """The headings under which fields are listed, in their order."""

    IDENTITY = "What it is called"
    ACTION = "What it runs"
    TIME = "When it runs"
    DELIVERY = "Who hears of it"
    SUCCESS = "Success and alerts"
    FAILURES = "Failures and timing"
    SANDBOX = "Where it runs"
    AGENT = "The agent"
    ASKING = "Asking first"
    MESSAGES = "Messages and notes"
    ORIGIN = "Where it came from"  # these fields have no flag, and are not in the form


@dataclass(frozen=True, kw_only=True)
class FieldSpec:
    """The keyword arguments of `job_field`. A simple field needs only `group` and `reach`."""

    group: FieldGroup
    reach: FieldReach  # what an agent may do with the field
    details: str = ""  # more sentences, which only the reference page shows
    default_text: str = ""  # the default in words, if its value does not say it
    written_as: Any = None  # the type that the API and the tool accept, if the stored type does not imply it

    # These describe the field's flag, whose name is the field's name with dashes.
    everyday: bool = False  # `--help` lists it first
    flag_alias: str = ""
    metavar: str = ""  # the word that stands for its value in `--help`
    repeatable: bool = False  # the flag may be given several times; always so for a list
    split_at_commas: bool = True  # for a list: `a,b` is two items

    # These describe the field's control in the dashboard's form.
    label: str = ""  # default: the field's name
    example: str = ""  # an empty control shows this, or else the default
    lines: int = 1
    monospace: bool = False


def job_field(description: str, *, default: Any = ..., **spec: Any) -> Any:
    """A pydantic field that also carries a `FieldSpec`. Without a `default` it is required.

    `description` is a sentence or two that suit a flag, a form and a tool alike.
    """
    field = Field(default, description=description)
    field.metadata.append(FieldSpec(**spec))
    return field


class JobField(NamedTuple):
    """A field as the command line, the form, the API, the tool and the docs read it."""

    name: str
    description: str
    default: Any  # None if the model has none
    value_type: ValueType
    choices: tuple[str, ...]
    spec: FieldSpec

    @property
    def default_text(self) -> str:
        """The default as a user would write or say it. It is empty if the field is unset by default."""
        if self.spec.default_text:
            return self.spec.default_text
        if isinstance(self.default, BaseModel | dict):
            return ""
        return value_text(self.default, self.value_type)

    @property
    def input_type(self) -> Any:
        """The Python type of what a request or a tool call may give for this field."""
        return self.spec.written_as or _INPUT_TYPES[self.value_type]

    @property
    def is_comma_list(self) -> bool:
        return self.value_type == "list" and self.spec.split_at_commas


def described_fields(model: type[BaseModel]) -> dict[str, JobField]:
    """The model's fields that were declared with `job_field`, by name."""
    fields = {}
    for name, field in model.model_fields.items():
        specs = [item for item in field.metadata if isinstance(item, FieldSpec)]
        if not specs:
            continue
        fields[name] = JobField(
            name=name,
            description=field.description or "",
            default=None if field.is_required() else field.default,
            value_type=value_type_of(field),
            choices=choices_of(field),
            spec=specs[0],
        )
    return fields
