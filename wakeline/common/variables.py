"""Reads variables: one that is a switch, and `${NAME}` in a setting or a URL, so that a secret can stay in .env."""

import re
from collections.abc import Mapping

from pydantic import TypeAdapter, ValidationError

from wakeline.common.errors import BadInput, NotSetUp, quoted

VARIABLE = re.compile(r"\$\{(\w+)\}")


def expanded(text: str, variables: Mapping[str, str], what: str) -> str:
    """The text with each variable replaced by its value. `what` names the text in the error for an unset one."""
    for name in VARIABLE.findall(text):
        if name not in variables:
            raise NotSetUp(f"{what} needs {name}, which is not set", "Add it to the profile's .env.")
    return VARIABLE.sub(lambda match: variables[match[1]], text)


def is_switched_on(name: str, variables: Mapping[str, str]) -> bool:
    """Whether the variable says 1, true, yes or on. One that is unset or empty is off."""
    text = variables.get(name, "").strip()
    try:
        return TypeAdapter(bool).validate_python(text or False)
    except ValidationError:
        raise BadInput(f"{quoted(text)} is neither on nor off", "Write 1 or 0.", field=name) from None
