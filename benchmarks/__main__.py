"""Measures the rows that are asked for, and rewrites the report from all that have been measured."""

import argparse
import signal
import sys
import time
import traceback
from collections.abc import Sequence
from datetime import UTC, datetime
from importlib import import_module

import psutil

from benchmarks import environment, report
from benchmarks.figures import Results, Row
from benchmarks.rows import ROWS
from benchmarks.stage import Stage

_BUSY_PERCENT = 25


def measure(name: str, quick: bool) -> Row:
    before, started = psutil.cpu_percent(0.5), time.monotonic()
    with Stage(quick) as stage:
        row: Row = import_module(f"benchmarks.rows.{name}").measure(stage)
    row.day, row.seconds = datetime.now(UTC).date(), time.monotonic() - started
    row.busy = max(before, psutil.cpu_percent(0.5)) > _BUSY_PERCENT
    return row


def _save(name: str, row: Row) -> None:
    results = Results.load()
    results.setup = environment.describe()
    row.machine = results.setup["Machine"]
    results.rows[name] = row
    results.save()
    report.write(results)


def main() -> int:
    parser = argparse.ArgumentParser("benchmarks/run", description=__doc__)
    parser.add_argument("rows", nargs="*", metavar="ROW", help=f"of {', '.join(ROWS)}; default: all")
    parser.add_argument("--quick", action="store_true", help="small sizes, to try it out; nothing is saved")
    parser.add_argument("--report", action="store_true", help="only rewrite the report from results.json")
    options = parser.parse_args()
    if unknown := set(options.rows) - set(ROWS):
        parser.error(f"there is no row {', '.join(sorted(unknown))}. The rows are {', '.join(ROWS)}.")
    if options.report:
        report.write(Results.load())
        return 0
    if sys.platform != "linux":
        parser.error("the benchmarks read Linux's accounts of CPU time and memory.")
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that what was started is stopped
    environment.prepare()
    return _measure_all(options.rows or ROWS, options.quick)


def _measure_all(names: Sequence[str], quick: bool) -> int:
    """Returns the exit code: 1 if a row could not be measured, or missed its target."""
    failed, missed = [], []
    for name in names:
        print(f"== {name}", flush=True)
        try:
            row = measure(name, quick)
        except Exception:
            traceback.print_exc()
            failed.append(name)
            continue
        print(report.summary(row), flush=True)
        if not quick:
            _save(name, row)
            if not row.meets_targets:
                missed.append(name)
    if failed:
        print(f"Not measured, so their earlier figures stand: {' '.join(failed)}", file=sys.stderr)
    if missed:
        print(f"Measured, and short of their targets: {' '.join(missed)}", file=sys.stderr)
    return 1 if failed or missed else 0


if __name__ == "__main__":
    sys.exit(main())
