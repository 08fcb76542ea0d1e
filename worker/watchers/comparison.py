"""Compares the text of a page or a command with the watcher's baseline, and decides whether the watcher fires."""

from collections.abc import Sequence
from dataclasses import dataclass

from wakeline.common.masking import Mask
from wakeline.common.patterns import pattern
from wakeline.schedules import Watch
from worker.watchers.check import Observation
from worker.watchers.excerpt import excerpt
from worker.watchers.sight import Sight, counted
from worker.watchers.snapshot import Snapshot, difference, digest_of, masked, snapshot

# A page that is half loaded or under maintenance looks empty for a moment, and then has its old text again.
# So an empty result counts only after this many checks in a row.
_CHECKS_TO_BELIEVE = 3
# A baseline's version says how its text was read. Up to version 2, a charset was read as Python's codec of that name
# reads it. In version 1, selectors also read XML as HTML and saw nothing in a script.
VERSION = 3


@dataclass(frozen=True)
class Reading:
    """What one check saw, before `matching` and `ignoring`."""

    lines: Sequence[str]
    blind: str | None = None  # why the selector or the JSON path found nothing, and the fix
    lines_in_old_version: Sequence[str] | None = None  # set only while the baseline has an older version
    notes: Sequence[str] = ()  # for a check by hand


class Baseline(Snapshot):
    """The stored baseline. It holds the counts too, so that they survive a restart and a move to another worker."""

    version: int = 1
    misses: int = 0  # checks in a row that found no line, while this baseline still has lines
    blind_checks: int = 0  # checks in a row at which the selector or the JSON path found nothing


def version_of(baseline: str | None) -> int:
    if baseline is None:
        return VERSION
    return Baseline.model_validate_json(baseline).version


def compare(baseline: str | None, reading: Reading, watch: Watch, mask: Mask) -> Observation:
    old = None
    if baseline is not None:
        old = Baseline.model_validate_json(baseline)
    lines = _filtered(reading.lines, watch, mask)
    is_miss = not lines and bool(watch.matching or watch.selector or watch.json_path)
    masked_lines = masked(lines, mask)
    new = Baseline(**snapshot(masked_lines, _digest(lines, watch)).model_dump(), version=VERSION)
    change = None
    if old and old.digest != new.digest:
        if is_miss:
            # The old baseline stays until the miss has lasted. Then the empty text replaces it without firing,
            # and the watcher fires when it next finds something.
            if old.misses + 1 < _CHECKS_TO_BELIEVE:
                new = old.model_copy(update={"misses": old.misses + 1})
        elif not _differs_only_by_version(old, reading, watch, mask):
            change = excerpt(difference(old, masked_lines), mask)

    new.blind_checks = _blind_checks(old, reading)
    stays_blind = new.blind_checks == _CHECKS_TO_BELIEVE
    stored = new.model_dump_json(exclude_defaults=True)
    sight = _sight(reading, masked_lines)
    return Observation(stored, change, is_miss, reading.blind, stays_blind, sight=sight)


def _sight(reading: Reading, lines: Sequence[str]) -> Sight:
    summary = f"It sees {counted(len(lines))}."
    if len(lines) < len(reading.lines):
        summary = f"It sees {counted(len(reading.lines))}, of which its patterns leave {len(lines):,}."
    return Sight(summary, lines, reading.notes)


def _blind_checks(old: Baseline | None, reading: Reading) -> int:
    """Counts the checks in a row at which the selector or the JSON path found nothing.

    The count stops at its limit, so that the baseline does not have to be stored again at every check.
    """
    if not reading.blind:
        return 0
    if old is None:
        return 1
    return min(old.blind_checks + 1, _CHECKS_TO_BELIEVE)


def _differs_only_by_version(old: Baseline, reading: Reading, watch: Watch, mask: Mask) -> bool:
    """Whether the page is unchanged when it is read as the baseline was. An upgrade alone must not fire a watcher."""
    if reading.lines_in_old_version is None:
        return False
    return _digest(_filtered(reading.lines_in_old_version, watch, mask), watch) == old.digest


def _filtered(lines: Sequence[str], watch: Watch, mask: Mask) -> Sequence[str]:
    if watch.matching:
        lines = list(filter(pattern(watch.matching).finds, lines))
    if watch.ignoring:
        remainders = map(pattern(watch.ignoring).removed_from, masked(lines, mask))
        lines = [rest for rest in remainders if rest.strip()]
    return lines


def _digest(lines: Sequence[str], watch: Watch) -> str:
    if watch.unordered and watch.kind == "url":
        return digest_of("\n".join(sorted(" ".join(line.split()) for line in lines)))
    if watch.unordered:
        return digest_of("\n".join(sorted(lines)))
    if watch.kind == "url":
        # Markup decides where a page's lines break, so only the words count.
        return digest_of(" ".join(" ".join(lines).split()))
    return digest_of("\n".join(lines))
