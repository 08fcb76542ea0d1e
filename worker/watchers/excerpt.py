"""What changed, masked and cut to size."""

import re
from collections.abc import Iterable

from wakeline.common.masking import Mask
from wakeline.store.watchers import Change

MAX_LINES = 30
_MAX_LINE_LENGTH = 500
_CONTROL = re.compile(r"\x1b\[[0-9;]*[A-Za-z]|[\x00-\x08\x0a-\x1f\x7f-\x9f]")


def shown_line(line: str, mask: Mask) -> str:
    # Masked before it is cut, or the start of a secret could be left.
    line = mask.text(_CONTROL.sub("", mask.text(line).replace("\n", " ")))
    return line if len(line) <= _MAX_LINE_LENGTH else f"{line[: _MAX_LINE_LENGTH - 1]}…"


def excerpt(lines: Iterable[str], mask: Mask) -> Change | None:
    rest = iter(lines)
    first = [shown_line(line, mask) for _, line in zip(range(MAX_LINES), rest, strict=False)]
    return Change(first, sum(1 for _ in rest)) if first else None
