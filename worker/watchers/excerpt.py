"""Makes the excerpt of a change that a watcher reports: its first lines, masked and cut to size."""

import re
from collections.abc import Iterable
from itertools import islice

from wakeline.common.masking import Mask
from wakeline.store.watchers import Change

MAX_LINES = 30
_MAX_LINE_LENGTH = 500
_CONTROL = re.compile(r"\x1b\[[0-9;]*[A-Za-z]|[\x00-\x08\x0a-\x1f\x7f-\x9f]")


def shown_line(line: str, mask: Mask) -> str:
    """The line without secrets and control characters, cut to size."""
    line = mask.text(line).replace("\n", " ")
    # Masked again, because removing a control character can join the halves of a secret. Both come before the
    # cut, which could leave the start of one.
    line = mask.text(_CONTROL.sub("", line))
    if len(line) <= _MAX_LINE_LENGTH:
        return line
    return f"{line[: _MAX_LINE_LENGTH - 1]}…"


def excerpt(lines: Iterable[str], mask: Mask) -> Change | None:
    """The first lines and the number of the others, or None if there is no line. It reads `lines` to the end."""
    rest = iter(lines)
    first = [shown_line(line, mask) for line in islice(rest, MAX_LINES)]
    if not first:
        return None
    return Change(first, sum(1 for _ in rest))
