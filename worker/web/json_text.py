"""Formats JSON with one value to a line, so that a change shows as a few short lines."""

import json


def json_text(value: object) -> str:
    """A string stands as it is, without quotes, unless it is blank."""
    if isinstance(value, str) and value.strip():
        return value
    return json.dumps(value, indent=0, sort_keys=True, ensure_ascii=False)


def reformatted(text: str) -> str:
    """Formats a JSON document. Text that is not JSON is returned as it is."""
    try:
        return json_text(json.loads(text))
    except (ValueError, RecursionError):
        return text
