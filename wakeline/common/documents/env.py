"""Reads the variables of a `.env` file."""

import io
import re
from pathlib import Path

from wakeline.common.documents.files import read_text
from wakeline.common.errors import BadInput


def read_env(path: Path) -> dict[str, str]:
    """The variables that the file sets, with `$` left as it is. A missing file sets none."""
    text = read_text(path)
    if text is None:
        return {}
    from dotenv.parser import parse_stream

    variables = {}
    for key, value, original, error in parse_stream(io.StringIO(text)):
        if key is not None and value is not None and "=" not in key:
            variables[key] = value
        # A name alone, as in `export NAME`, sets nothing. Any other text alone is a value that has lost its name.
        elif error or (key is not None and not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", key)):
            # The parser counts the blank lines before an entry as part of it, so they are added to its line number.
            blank = original.string.removesuffix(original.string.lstrip())
            line = original.line + blank.count("\n")
            raise BadInput(
                f"{path}, line {line}: this is not a setting",
                "Write NAME=value, close any quote that it opens, or start the line with #.",
            )
    return variables
