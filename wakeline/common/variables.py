"""Expands `${NAME}` in a setting or a URL, so that a secret can stay in .env."""

import re
from collections.abc import Mapping

from wakeline.common.errors import NotSetUp

VARIABLE = re.compile(r"\$\{(\w+)\}")


def expanded(text: str, variables: Mapping[str, str], what: str) -> str:
    """The text with each variable replaced by its value. `what` names the text in the error for an unset one."""
    for name in VARIABLE.findall(text):
        if name not in variables:
            raise NotSetUp(f"{what} needs {name}, which is not set", "Add it to the profile's .env.")
    return VARIABLE.sub(lambda match: variables[match[1]], text)
