"""Parses a JSON or YAML document. Its content tells which it is, and not its file name."""

import re
from pathlib import Path

from wakeline.common.documents.encoding import plain_lines
from wakeline.common.documents.files import read_text
from wakeline.common.documents.json_text import parse_json
from wakeline.common.documents.limits import MAX_BYTES, MAX_DEPTH, too_large
from wakeline.common.errors import BadInput

# Atomic groups, because a possessive repeat of a group matches wrongly before Python 3.11.5.
_BLANK = r"(?>\s*(?:#[^\n]*\s*)*)"
_BRACKET = re.compile(rf"{_BLANK}[\[{{]")
# Text that starts like this is never tried as YAML, which would accept much broken JSON and give it another meaning.
_SURELY_JSON = re.compile(rf'{_BLANK}(?:/[/*]|(?:[\[{{]{_BLANK}){{1,{MAX_DEPTH + 1}}}(?:["\]}},]|/[/*]|\Z))')


def read_document(path: Path) -> object:
    text = read_text(path)
    if text is None:
        raise BadInput(f"{path} does not exist", "Check the path, or create the file.")
    return parse_document(text, str(path))


def parse_document(text: str, where: str) -> object:
    """Plain dicts, lists and scalars; None for an empty document. `where` names it in errors."""
    if len(text) > MAX_BYTES:
        raise too_large(where)
    text = plain_lines(text)
    if not text.strip():
        return None
    if _SURELY_JSON.match(text):
        return parse_json(text, where)
    if _BRACKET.match(text):
        try:
            return parse_json(text, where)
        except BadInput:
            pass  # YAML's flow style opens with a bracket too.
    from wakeline.common.documents.yaml_text import parse_yaml

    return parse_yaml(text, where)
