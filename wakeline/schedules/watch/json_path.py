"""The part of JSONPath that picks values by key, by index and by `*`."""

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
    path = path if path[0] in ".[" else f".{path}"
    steps: list[Step] = []
    at = 0
    while at < len(path):
        if not (step := _STEP.match(path, at)):
            fix = "Write it like $.tag_name, items[0].price or items[*].name."
            raise BadInput(f"{quoted(text)} is not a JSON path", fix)
        found = step[step.lastgroup] if step.lastgroup else None
        steps.append(int(step["index"]) if step["index"] else found)
        at = step.end()
    return steps


def values_at(path: str, document: object) -> list[object]:
    values = [document]
    for step in read_json_path(path):
        values = [child for value in values for child in _children(value, step)]
    return values


def meets_empty_list(path: str, document: object) -> bool:
    """Whether a `*` stands for a list without items. The path is then right, as far as can be told."""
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
        return [value[step]] if step in value else []
    if not isinstance(value, list):
        return []
    if step is None:
        return value
    index = int(step) if isinstance(step, str) and re.fullmatch("[0-9]{1,9}", step) else step
    return [value[index]] if isinstance(index, int) and -len(value) <= index < len(value) else []
