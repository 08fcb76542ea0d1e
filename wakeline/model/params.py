"""A job's parameters: how they are declared, and which values a run may be given."""

import re
from collections.abc import Iterable, Mapping
from typing import Annotated, Self

from pydantic import BeforeValidator, Field, model_validator

from wakeline.common.errors import BadInput, quoted, suggestion
from wakeline.common.fields import Fields, Listed, field_name, named_fields
from wakeline.model.field_types import Value

_MAX_PARAMS = 32
_MAX_VALUE = 4096
_NAME = re.compile(r"[a-z][a-z0-9_]{0,63}")
# How a flag or the form declares one: NAME, NAME=DEFAULT or NAME[A|B]=DEFAULT.
_LINE = re.compile(r"(?P<name>[^=\[]+)(?:\[(?P<choices>[^\]]*)\]\s*)?(?:=(?P<default>.*))?", re.DOTALL)


class Param(Fields):
    """One parameter. Without a default, each run must be given a value."""

    default: Annotated[Value, Field(max_length=_MAX_VALUE)] | None = None
    choices: Annotated[
        tuple[Annotated[Value, Field(max_length=200)], ...], Listed, Field(max_length=100)
    ] = ()

    @model_validator(mode="after")
    def _is_usable(self) -> Self:
        for choice in self.choices:
            if not re.fullmatch(r"[^|\]\r\n]+", choice):
                fix = "Write it on one line, and without | or ]."
                raise BadInput(f"{quoted(choice)} cannot be a choice", fix, field="choices")
        if self.default is None:
            return self
        if re.search(r"[\r\n]", self.default):
            raise BadInput("it has several lines", "Write it on one.", field="default")
        if self.choices and self.default not in self.choices:
            fix = f"Choose one of {', '.join(self.choices)}."
            raise BadInput(f"{quoted(self.default)} is not among the choices", fix, field="default")
        return self


def _from_line(line: object) -> tuple[str, dict[str, object]]:
    match = _LINE.fullmatch(line) if isinstance(line, str) else None
    if match is None:
        raise BadInput(f"{quoted(line)} is not a parameter", "Write NAME, NAME=DEFAULT or NAME[A|B]=DEFAULT.")
    choices = None
    if match["choices"] is not None:
        choices = [choice.strip() for choice in match["choices"].split("|")]
    return match["name"], {"default": match["default"], "choices": choices}


def _declared(value: object) -> object:
    """Reads the short forms: lines, and a default or a list of choices in place of a parameter's fields."""
    if isinstance(value, str):
        value = [value]
    if isinstance(value, list | tuple):
        value = _without_repeats(map(_from_line, value))
    if not isinstance(value, Mapping):
        return value
    params = {}
    for name, param in named_fields(value).items():
        if not _NAME.fullmatch(name):
            fix = "Use up to 64 letters, digits and underscores, and start with a letter."
            raise BadInput(f"{quoted(name)} is not a parameter's name", fix)
        if isinstance(param, list | tuple):
            param = {"choices": param}
        elif not isinstance(param, Mapping | Param):
            param = {"default": param}
        params[name] = param
    return params


def _without_repeats(pairs: Iterable[tuple[str, object]]) -> dict[str, object]:
    found: dict[str, object] = {}
    for name, value in pairs:
        if field_name(name) in found:
            raise BadInput(f"the parameter {quoted(name)} is given twice", "Keep one.")
        found[field_name(name)] = value
    return found


Params = Annotated[dict[str, Param], Field(max_length=_MAX_PARAMS), BeforeValidator(_declared)]


def declared_as_lines(params: Mapping[str, Param]) -> list[str]:
    """The parameters as a flag or the form declares them."""
    lines = []
    for name, param in params.items():
        line = name
        if param.choices:
            line += f"[{'|'.join(param.choices)}]"
        if param.default is not None:
            line += f"={param.default}"
        lines.append(line)
    return lines


def values_from_words(words: Iterable[str]) -> dict[str, object]:
    """Reads the words NAME=VALUE that a command or a chat gives for one run."""
    pairs = []
    for word in words:
        name, equals, value = word.partition("=")
        if not equals:
            raise BadInput(f"the parameter {quoted(word)} has no value", "Write NAME=VALUE.")
        pairs.append((name, value))
    return _without_repeats(pairs)


def values_as_lines(values: Mapping[str, str]) -> str:
    """A run's values, one a line. A value with a line break is quoted, so that it cannot pass for two."""
    return "\n".join(
        f"{name}={value if value.isprintable() else repr(value)}" for name, value in sorted(values.items())
    )


def defaults_of(params: Mapping[str, Param]) -> dict[str, str]:
    return {name: param.default for name, param in params.items() if param.default is not None}


def checked_values(params: Mapping[str, Param], given: Mapping[str, object]) -> dict[str, str]:
    """A value for each parameter: the given one, or else its default. Raises BadInput if they do not fit."""
    given = defaults_of(params) | _without_repeats(given.items())
    for name in sorted(given.keys() - params.keys()):
        fix = suggestion(name, params) or f"It takes {', '.join(params) or 'none'}."
        raise BadInput(f"the job has no parameter {quoted(name)}", fix, field="params")
    return {name: _checked_value(name, param, given.get(name)) for name, param in params.items()}


def _checked_value(name: str, param: Param, value: object) -> str:
    field = f"params.{name}"
    if value is None or (value == "" and param.default is None):
        example = "|".join(param.choices) or "VALUE"
        raise BadInput("it needs a value", f"Give one, as in --param {name}={example}.", field=field)
    if not isinstance(value, str | int | float):
        raise BadInput("it is not text", "Give a text or a number.", field=field)
    text = str(value).lower() if isinstance(value, bool) else str(value)
    if len(text) > _MAX_VALUE:
        raise BadInput(f"it is over {_MAX_VALUE:,} characters long", "Pass a file's name.", field=field)
    if re.search("[\0\ud800-\udfff]", text):
        raise BadInput("it holds a NUL character, or is not valid UTF-8", "Type it again.", field=field)
    if param.choices and text not in param.choices:
        fix = f"Choose one of {', '.join(param.choices)}."
        raise BadInput(f"{quoted(text)} is not among the choices", fix, field=field)
    return text


def as_variables(values: Mapping[str, str]) -> dict[str, str]:
    return {f"WAKELINE_PARAM_{name.upper()}": value for name, value in values.items()}
