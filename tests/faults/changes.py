"""What the workload's watchers see: a log that gains one numbered line at a time."""

import re


class Changes:
    def __init__(self, path):
        self.path = path
        self.written = 0
        path.touch()

    def write(self):
        self.written += 1
        with self.path.open("a") as log:
            log.write(f"change {self.written}\nnoise\n")


def changes_in(text):
    """The numbers in a run's `change`. Past 30 lines it only counts them, and they are taken to follow on."""
    numbers = [int(number) for number in re.findall(r"^change (\d+)$", text, re.MULTILINE)]
    more = re.search(r"^\(and (\d+) more\)$", text, re.MULTILINE)
    return numbers + [numbers[-1] + n for n in range(1, int(more[1]) + 1)] if more else numbers


def changes_seen(runs, job_id):
    return [number for run in runs if run.job_id == job_id for number in changes_in(run.change or "")]
