"""Knows all entries of an import before any is applied, so that an `after` may name a job further down the file."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from datetime import UTC, datetime
from functools import cached_property
from graphlib import CycleError, TopologicalSorter
from zoneinfo import ZoneInfo

from wakeline.common.errors import BadInput
from wakeline.model.entries import Entry, id_of, read_entry
from wakeline.model.jobs import Job, cycle_error
from wakeline.operations.chains import stored_matches, with_ids
from wakeline.operations.context import Context
from wakeline.schedules import After, read_schedule
from wakeline.schedules.after import names_in


class ListedJobs:
    """`are_job_files` says that the entries are all that the profile's job files hold."""

    def __init__(self, context: Context, values: Iterable[object], *, are_job_files: bool = False) -> None:
        self._context = context
        self._values = list(values)
        self._are_job_files = are_job_files

    def position(self, value: object) -> int:
        """A key to sort entries by, so that each is applied after those that it names. It is 0 without `after`."""
        positions, _ = self._order
        if positions:
            with suppress(BadInput):
                return positions.get(id_of(read_entry(value)), 0)
        return 0

    def linked(self, job: Job, *, lenient: bool) -> Job:
        """The job with ids in its `after`. With `lenient`, an id of no job is kept."""
        if not job.earlier_jobs:
            return job
        _, cycles = self._order
        if job.id in cycles:
            raise cycle_error(cycles[job.id])
        return with_ids(job, self._lookup, self._ids_by_word.keys, job.earlier_jobs if lenient else ())

    def missing_links(self, job: Job) -> list[str]:
        """The ids in the job's `after` that belong to no job once the import is done."""
        return [job_id for job_id in job.earlier_jobs if self._lookup(job_id) != [job_id]]

    def _lookup(self, reference: str) -> list[str]:
        if reference in self._ids_by_word:
            return self._ids_by_word[reference]
        found = stored_matches(self._context, reference)
        # A job that has left the job files is about to be removed.
        return [stored.job.id for stored in found if not (stored.source and self._are_job_files)]

    def _entries(self, is_wanted: Callable[[Entry], bool]) -> Iterator[tuple[str, Entry]]:
        for value in self._values:
            with suppress(BadInput):  # the import itself reports a broken entry
                entry = read_entry(value)
                if is_wanted(entry):
                    yield id_of(entry), entry

    @cached_property
    def _ids_by_word(self) -> dict[str, list[str]]:
        """The ids that each id or name stands for. An id wins over a name."""
        by_name: dict[str, list[str]] = {}
        by_id = {}
        for job_id, entry in self._entries(lambda _: True):
            if job_id not in by_id and "name" in entry:
                by_name.setdefault(str(entry["name"]).strip(), []).append(job_id)
            by_id[job_id] = [job_id]
        return by_name | by_id

    @cached_property
    def _order(self) -> tuple[dict[str, int], dict[str, list[str]]]:
        """The position of each job that has `after`, and the cycle of each job that is in one."""
        graph: dict[str, list[str]] = {}
        for job_id, entry in self._entries(_may_name_jobs):
            with suppress(BadInput):
                schedule = read_schedule(entry["schedule"], ZoneInfo("UTC"), datetime.now(UTC)).schedule
                if isinstance(schedule, After):
                    graph[job_id] = [
                        each for word in schedule.jobs for each in self._ids_by_word.get(word, ())
                    ]
        cycles: dict[str, list[str]] = {}
        while True:
            try:
                in_order = [job_id for job_id in TopologicalSorter(graph).static_order() if job_id in graph]
                return {job_id: number for number, job_id in enumerate(in_order, 1)}, cycles
            except CycleError as error:
                cycle = error.args[1][::-1]
                for job_id in cycle:
                    cycles[job_id] = cycle
                    graph.pop(job_id, None)


def _may_name_jobs(entry: Entry) -> bool:
    schedule = entry.get("schedule")
    if isinstance(schedule, Mapping):
        return any(str(key).strip().lower() == "jobs" for key in schedule)
    return isinstance(schedule, str) and names_in(schedule) is not None
