"""JSON as text with a value to a line, so that a change shows as a few short lines."""

import json


def json_text(value: object) -> str:
    if isinstance(value, str) and value.strip():
        return value
    return json.dumps(value, indent=0, sort_keys=True, ensure_ascii=False)


def reformatted(text: str) -> str:
    """Text that is not JSON stays as it is."""
    try:
        return json_text(json.loads(text))
    except (ValueError, RecursionError):
        return text
