"""Text as a baseline: enough to tell that it changed, and to say how."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from hashlib import sha256

from pydantic import BaseModel

from wakeline.common.masking import Mask
from worker.watchers.excerpt import MAX_LINES

# A baseline goes to Redis at each change, so a long text is kept as a short hash of each line.
_MAX_CHARACTERS = 32_000
_MAX_MARKS = 10_000


class Snapshot(BaseModel):
    digest: str
    lines: list[str] | None = None  # masked
    marks: list[str] | None = None


def digest_of(text: str) -> str:
    return sha256(text.encode(errors="replace")).hexdigest()[:32]


def _mark(line: str) -> str:
    return digest_of(line)[:10]


def masked(lines: Sequence[str], mask: Mask) -> list[str]:
    return mask.text("\n".join(lines)).split("\n") if lines else []


def snapshot(lines: Sequence[str], digest: str) -> Snapshot:
    if sum(len(line) + 1 for line in lines) <= _MAX_CHARACTERS:
        return Snapshot(digest=digest, lines=list(lines))
    return Snapshot(digest=digest, marks=list(map(_mark, lines)) if len(lines) <= _MAX_MARKS else None)


def difference(old: Snapshot, lines: Sequence[str]) -> list[str]:
    """The lines that went and came. A true diff could take time in the square of their number."""
    if old.lines is not None:
        added = [f"+ {line}" for line in _beyond(lines, lines, old.lines)]
        removed = [f"- {line}" for line in _beyond(old.lines, old.lines, lines)]
    elif old.marks is not None:
        marks = list(map(_mark, lines))
        added = [f"+ {line}" for line in _beyond(lines, marks, old.marks)]
        gone = len(old.marks) + len(added) - len(lines)
        removed = [f"- ({gone:,} line{'s' * (gone > 1)})"] if gone else []
    else:
        return [f"It is too long to compare, and has {len(lines):,} lines now."]
    # Where only some fit, the new ones matter more.
    both = removed + added if len(removed) + len(added) < MAX_LINES else added + removed
    return both or ["Only the order of lines, their endings or a masked value changed."]


def _beyond(lines: Sequence[str], keys: Sequence[str], others: Iterable[str]) -> Iterator[str]:
    left = Counter(others)
    for line, key in zip(lines, keys, strict=True):
        left[key] -= 1
        if left[key] < 0:
            yield line
