"""`${NAME}` in a setting, which keeps a secret in .env."""

import re
from collections.abc import Mapping

from wakeline.common.errors import NotSetUp

VARIABLE = re.compile(r"\$\{(\w+)\}")


def expanded(text: str, variables: Mapping[str, str], what: str) -> str:
    for name in VARIABLE.findall(text):
        if name not in variables:
            raise NotSetUp(f"{what} needs {name}, which is not set", "Add it to the profile's .env.")
    return VARIABLE.sub(lambda match: variables[match[1]], text)
