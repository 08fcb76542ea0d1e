"""Parses JSON that may have comments and trailing commas, by blanking those out for the standard parser.

The json5 package reads them too, but was 110 times slower.
"""

import json
import math
import re
from functools import partial

from wakeline.common.documents.limits import MAX_DEPTH, too_deep
from wakeline.common.errors import BadInput, quoted

_STRING = r'"[^"\\\n]*(?:\\.[^"\\\n]*)*"?'
# Both patterns match some text to keep, and then a comment or a trailing comma to cut. One match keeps up to 1,000
# tokens: fewer would call `_blanked` too often, and more would need a deep stack in the matcher.
# A comment that is never closed is kept, so that the parser's error points at it.
_COMMENT = re.compile(
    rf'(?P<kept>(?:[^"/#]+|{_STRING}|/(?![/*])|/\*(?!(?s:.*?)\*/)(?s:.*)){{0,1000}})'
    r"(?P<cut>(?://|#)[^\n]*|/\*(?s:.*?)\*/|)"
)
_COMMA = re.compile(
    rf'(?P<kept>(?:[^",\[{{]+|{_STRING}|[\[{{](?:\s*+,)?|,(?!\s*+[\]}}])){{0,1000}})(?P<cut>,(?=\s*+[\]}}])|)'
)
_SURROGATE = re.compile("[\ud800-\udfff]")
_FIXES = {
    "escape": "Write each backslash twice, as in C:\\\\Users.",
    "control character": "Close the quote, or write a line break as \\n and a tab as \\t.",
    "Unterminated": "Close the quote.",
    "property name": "Put the key in straight double quotes, and check the commas and brackets before it.",
    "Extra data": "Put several entries in one list: [{...}, {...}].",
}


def parse_json(text: str, where: str) -> object:
    load = partial(json.loads, object_pairs_hook=partial(_mapping, where))
    try:
        try:
            document = load(text)
        except json.JSONDecodeError:
            text = _COMMA.sub(_blanked, _COMMENT.sub(_blanked, text))
            if not text.strip():
                return None
            document = load(text)
    except json.JSONDecodeError as error:
        problem = error.msg.removesuffix(" at").removesuffix(" starting")
        fix = next((fix for sign, fix in _FIXES.items() if sign in problem), "")
        raise BadInput(
            f"{where}, line {error.lineno}, column {error.colno}: not valid JSON "
            f"({problem[0].lower()}{problem[1:]})",
            fix or "Look for a missing or extra comma, quote or bracket at or just before that place.",
        ) from None
    except BadInput:
        raise
    except RecursionError:
        raise too_deep(where) from None
    except ValueError:
        raise BadInput(f"{where}: a number has too many digits", "Put it in quotes.") from None
    _check_values([document], where, 0)
    return document


def _blanked(match: re.Match[str]) -> str:
    """Replaces the comment or comma with spaces, so that the lines and columns in errors stay right."""
    return match["kept"] + re.sub(r"[^\n]", " ", match["cut"])


def _mapping(where: str, pairs: list[tuple[str, object]]) -> dict[str, object]:
    mapping = dict(pairs)
    if len(mapping) < len(pairs):
        seen = set()
        for key, _ in pairs:
            if key in seen:
                raise BadInput(f"{where}: the key {quoted(key)} is given twice in one object", "Keep one.")
            seen.add(key)
    return mapping


def _check_values(values: list[object], where: str, depth: int) -> None:
    """Refuse what Python's parser lets through but could not be stored or sent on."""
    for value in values:
        if isinstance(value, str):
            if not value.isascii() and _SURROGATE.search(value):
                raise BadInput(
                    f"{where}: a string holds half of a character (\\ud800 to \\udfff)",
                    "Remove that escape, or add its other half.",
                )
        elif isinstance(value, dict | list):
            if depth == MAX_DEPTH:
                raise too_deep(where)
            children = list(value)
            if isinstance(value, dict):
                children.extend(value.values())
            _check_values(children, where, depth + 1)
        elif isinstance(value, float) and not math.isfinite(value):
            raise BadInput(f"{where}: a number is NaN or infinite", "Write a finite number, or null.")
