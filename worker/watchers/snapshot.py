"""Stores a text in a baseline, and lists the lines in which a later text differs from it."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from hashlib import sha256

from pydantic import BaseModel

from wakeline.common.masking import Mask
from worker.watchers.excerpt import MAX_LINES

# A baseline goes to Redis at each change, so a long text is kept as a short hash of each line.
_MAX_CHARACTERS = 32_000
_MAX_LINE_HASHES = 10_000


class Snapshot(BaseModel):
    digest: str
    lines: list[str] | None = None  # masked
    marks: list[str] | None = None  # the hash of each line, if the text is too long for `lines`

    @property
    def knows_lines(self) -> bool:
        return self.lines is not None or self.marks is not None


def digest_of(text: str) -> str:
    return sha256(text.encode(errors="replace")).hexdigest()[:32]


def _line_hash(line: str) -> str:
    return digest_of(line)[:10]


def masked(lines: Sequence[str], mask: Mask) -> list[str]:
    """Masks the lines as one text, because a secret may span several."""
    if not lines:
        return []
    return mask.text("\n".join(lines)).split("\n")


def snapshot(lines: Sequence[str], digest: str) -> Snapshot:
    if sum(len(line) + 1 for line in lines) <= _MAX_CHARACTERS:
        return Snapshot(digest=digest, lines=list(lines))
    if len(lines) <= _MAX_LINE_HASHES:
        return Snapshot(digest=digest, marks=list(map(_line_hash, lines)))
    return Snapshot(digest=digest)


def difference(old: Snapshot, lines: Sequence[str]) -> list[str]:
    """The removed and added lines, marked with - and +. It ignores order: a true diff can take quadratic time."""
    if old.lines is not None:
        added = [f"+ {line}" for line in _lines_not_in(old.lines, lines, keys=lines)]
        removed = [f"- {line}" for line in _lines_not_in(lines, old.lines, keys=old.lines)]
    elif old.marks is not None:
        hashes = list(map(_line_hash, lines))
        added = [f"+ {line}" for line in _lines_not_in(old.marks, lines, keys=hashes)]
        removed = _count_of_removed(len(old.marks) + len(added) - len(lines))
    else:
        return [f"It is too long to compare, and has {len(lines):,} lines now."]
    if not added and not removed:
        return ["Only the order of lines, their endings or a masked value changed."]
    if len(removed) + len(added) < MAX_LINES:
        return removed + added
    return added + removed  # the excerpt will be cut, and the new lines matter more


def _count_of_removed(count: int) -> list[str]:
    """Stands for removed lines of which only the hashes are known."""
    if count == 0:
        return []
    if count == 1:
        return ["- (1 line)"]
    return [f"- ({count:,} lines)"]


def _lines_not_in(others: Iterable[str], lines: Sequence[str], *, keys: Sequence[str]) -> Iterator[str]:
    """The lines whose keys are not among `others`. Each item of `others` matches one line only."""
    unmatched = Counter(others)
    for line, key in zip(lines, keys, strict=True):
        unmatched[key] -= 1
        if unmatched[key] < 0:
            yield line
