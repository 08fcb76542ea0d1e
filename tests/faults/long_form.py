"""The long form's size, and what it requires beyond the promises that hold at any speed.

`python -m tests.faults.long_form FOLDER` checks the evidence of an earlier run again.
"""

import os
import sys
from pathlib import Path

from tests.faults.checker import breaches
from tests.faults.evidence import Evidence
from tests.faults.figures import count_resumed, outcomes, report
from tests.faults.tracing import RESCUE_SECONDS, rescue_times, untraced

# More jobs for a shorter time overload two cores while a killed worker starts again, and slots are skipped for that.
FULL_SECONDS, SCALE = 1560, 4
# The auditor looks 40 times in each grace, so a shorter one would add to the load.
GRACE = 60
# A rehearsal is shorter. It has the same load and every kind of fault, and requires its share of the counts.
SECONDS = int(os.environ.get("TEST_LONG_SECONDS", FULL_SECONDS))
SHARE = SECONDS / FULL_SECONDS
_SLOTS, _FAULTS = 30_000, 300


def shortfalls(evidence):
    yield from breaches(evidence)
    slots, rescues = outcomes(evidence), rescue_times(evidence)
    if slots.total() <= _SLOTS * SHARE:
        yield f"too few slots: {slots.total()}"
    if len(evidence.faults) <= _FAULTS * SHARE:
        yield f"too few faults: {len(evidence.faults)}"
    if slots["succeeded"] < 0.9 * slots.total():
        yield f"too few successes: {slots['succeeded']} of {slots.total()}"
    yield from (f"outcome with no fault: {line}" for line in untraced(evidence))
    if not count_resumed(evidence):
        yield "no agent went on after an interruption"
    if not rescues:
        yield "no attempt of a killed worker was rescued"
    yield from (f"slow rescue: {seconds:.1f} s" for seconds in rescues if seconds > RESCUE_SECONDS)


if __name__ == "__main__":
    saved = Evidence.load(Path(sys.argv[1]))
    found = list(shortfalls(saved))
    print(report(saved), *found, sep="\n")
    sys.exit(1 if found else 0)
