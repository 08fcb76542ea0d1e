"""Reads and follows a simple JSONPath, which picks values by key, by index and by `*`."""

import re

from wakeline.common.errors import BadInput, quoted

Step = str | int | None  # None: every item
_STEP = re.compile(
    r"""\.?\[(?:(?P<index>-?[0-9]{1,9})|"(?P<double>[^"]*)"|'(?P<single>[^']*)'|\*?)\]"""
    r"|\.(?:\*|(?P<key>[^\s.\[\]*|()?,]+))"
)


def read_json_path(text: str) -> list[Step]:
    path = re.sub(r"^\$(?=$|[.\[])", "", text)
    if path in ("", "."):
        return []
    if not path.startswith((".", "[")):
        path = f".{path}"
    steps: list[Step] = []
    at = 0
    while at < len(path):
        step = _STEP.match(path, at)
        if not step:
            fix = "Write it like $.tag_name, items[0].price or items[*].name."
            raise BadInput(f"{quoted(text)} is not a JSON path", fix)
        if step["index"]:
            steps.append(int(step["index"]))
        elif step.lastgroup:  # a key, with or without quotes
            steps.append(step[step.lastgroup])
        else:
            steps.append(None)
        at = step.end()
    return steps


def values_at(path: str, document: object) -> list[object]:
    values = [document]
    for step in read_json_path(path):
        values = [child for value in values for child in _children(value, step)]
    return values


def meets_empty_list(path: str, document: object) -> bool:
    """Whether the path finds nothing only because a `*` meets an empty list. The path itself may then be right."""
    values = [document]
    for step in read_json_path(path):
        if step is None and values and all(value == [] for value in values):
            return True
        values = [child for value in values for child in _children(value, step)]
    return False


def _children(value: object, step: Step) -> list[object]:
    if isinstance(value, dict):
        if step is None:
            return [value[key] for key in sorted(value)]
        if step in value:
            return [value[step]]
    if not isinstance(value, list):
        return []
    if step is None:
        return value
    if isinstance(step, str) and re.fullmatch("[0-9]{1,9}", step):
        step = int(step)  # items.0 means items[0]
    if isinstance(step, int) and -len(value) <= step < len(value):
        return [value[step]]
    return []
