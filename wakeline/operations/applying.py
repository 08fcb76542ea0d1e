"""`cron apply`: makes the store's jobs match a file, wholly or not at all.

The file is read by a dry run of the import. What that would change is then saved in one step.
"""

from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import partial
from graphlib import CycleError, TopologicalSorter
from typing import Any, Literal, NamedTuple

from wakeline.access.programs import mask_for
from wakeline.common.errors import BadInput, quoted
from wakeline.model.differences import Difference, version_differences
from wakeline.model.job_changes import Author, ChangeNote, JobVersion
from wakeline.model.jobs import StoredJob, cycle_error
from wakeline.operations.context import Context
from wakeline.operations.imports import ImportProblem, ImportReport, import_jobs
from wakeline.operations.revisions import Change, Revision, prepared

# Redis does nothing else while it saves them, so more would make the beat late.
MAX_CHANGES = 2000
MAX_NAME_LENGTH = 1000

# `kept`: the file made the job and no longer has it, but was applied without `prune`.
Outcome = Literal["created", "updated", "unchanged", "removed", "kept"]


class PlannedJob(NamedTuple):
    id: str
    name: str
    change: Outcome
    differences: list[Difference]


@dataclass
class ApplyReport:
    name: str  # what the file's jobs remember it by
    is_applied: bool = False
    jobs: list[PlannedJob] = field(default_factory=list)
    problems: list[ImportProblem] = field(default_factory=list)

    @property
    def failed(self) -> bool:
        return any(problem.severity == "error" for problem in self.problems)

    def public(self) -> dict[str, Any]:
        jobs = [
            job._asdict() | {"differences": [difference._asdict() for difference in job.differences]}
            for job in self.jobs
        ]
        problems = [vars(problem) for problem in self.problems]
        return {"name": self.name, "applied": self.is_applied, "jobs": jobs, "problems": problems}


def apply_jobs(
    context: Context,
    document: object,
    where: str,
    name: str,
    *,
    dry_run: bool = False,
    prune: bool = False,
    adopt: bool = False,
) -> ApplyReport:
    """Applies all entries, or none if one is broken. `where` is what messages call the file.

    A job that is created here remembers the file's `name`, and `prune` removes only such jobs. With `adopt`, the
    listed jobs that exist already count as made by this file too.
    """
    if not name.strip() or not name.isprintable() or len(name) > MAX_NAME_LENGTH:
        raise BadInput(f"{quoted(name)} is not a name", "Give a word, such as homelab.", field="--name")
    checked = import_jobs(context, document, where, dry_run=True, report=ImportReport(compares=True))
    report = ApplyReport(name, problems=checked.problems)
    changes = {job_id: partial(_marked, change, name, adopt) for job_id, change in checked.changes.items()}

    revisions: dict[str, Revision] = {}
    for applied in checked.applied:
        old, job_id = applied.before, applied.stored.job.id
        try:
            new = _with_mark(old, applied.stored, name, adopt)
        except BadInput as error:
            report.problems.append(ImportProblem(where, str(error)))
            continue
        revisions[job_id] = Revision(old, new)
        if not new.source and new.applied_from != name:
            message = (
                "This file did not make the job, so --prune will never remove it. --adopt hands it over."
            )
            report.problems.append(ImportProblem(f"{where}: job {job_id}", message, "warning"))

    # A job that seems to have left a broken file may be the broken entry.
    stored = context.store.jobs.all(context.profile.name)
    left = [] if report.failed else _made_and_left(stored, name, checked.ids)
    removals = left if prune else []
    after = [*stored, *(new for _, new in revisions.values())]
    report.problems += [ImportProblem(where, text) for text in _broken_chains(after, removals)]
    to_save = [job_id for job_id, (old, new) in revisions.items() if new != old]
    if len(to_save) + len(removals) > MAX_CHANGES:
        message = f"it changes over {MAX_CHANGES:,} jobs at once. Split it, or apply it a part at a time."
        report.problems.append(ImportProblem(where, message))
    if not dry_run and not report.failed:
        saved, removed = _save(context, name, {job_id: changes[job_id] for job_id in to_save}, removals)
        revisions |= saved
        left = removed if prune else left
        report.is_applied = True

    report.jobs = [_planned(context, old, new) for old, new in revisions.values()]
    for old in left:
        if prune:
            report.jobs.append(
                PlannedJob(old.job.id, old.job.name, "removed", _differences(context, old, None))
            )
        else:
            report.jobs.append(PlannedJob(old.job.id, old.job.name, "kept", []))
    return report


def _marked(change: Change, name: str, adopt: bool, old: StoredJob | None, now: datetime) -> StoredJob:
    return _with_mark(old, change(old, now), name, adopt)


def _with_mark(old: StoredJob | None, new: StoredJob, name: str, adopt: bool) -> StoredJob:
    """`new`, marked as the file's own if the file makes or adopts it."""
    if new.source:  # a watched file owns it, and the entry changes nothing
        return new
    if old is None or adopt:
        return replace(new, applied_from=name)
    if old.applied_from not in (None, name):
        raise BadInput(
            f"job {old.job.id} was made by applying {old.applied_from}",
            "Give this entry another id. If that file has moved here, or the job has, add --adopt.",
        )
    return new


def _made_and_left(jobs: list[StoredJob], name: str, listed: set[str]) -> list[StoredJob]:
    """The jobs that the file has made, and no longer lists."""
    return [job for job in jobs if job.applied_from == name and not job.source and job.job.id not in listed]


def _broken_chains(jobs: list[StoredJob], removals: list[StoredJob]) -> list[str]:
    """What would keep a job from ever starting. Of two versions of a job, the later one counts."""
    removed = {stored.job.id for stored in removals}
    graph = {stored.job.id: stored.job.earlier_jobs for stored in jobs if stored.job.id not in removed}
    problems = [
        f"job {job_id} runs after {earlier}, which would be removed. Change its schedule, or keep that job."
        for job_id, earlier_jobs in graph.items()
        for earlier in earlier_jobs
        if earlier in removed
    ]
    try:
        TopologicalSorter(graph).prepare()
    except CycleError as error:
        problems.append(str(cycle_error(error.args[1][::-1])))
    return problems


def _save(
    context: Context, name: str, changes: dict[str, Change], removals: list[StoredJob]
) -> tuple[dict[str, Revision], list[StoredJob]]:
    """Returns what was saved and removed. If a job fires or is edited meanwhile, only that job is worked out again."""
    note = ChangeNote(Author("apply", file=name))
    revisions: dict[str, Revision] = {}
    stale = set(changes)
    while True:
        revisions |= {job_id: prepared(context, job_id, changes[job_id]) for job_id in stale & changes.keys()}
        saves = [revisions[job_id].new for job_id in changes]
        removed_ids = [stored.job.id for stored in removals]
        stale = context.store.jobs.apply(context.profile.name, name, saves, removed_ids, note)
        if not stale:
            return revisions, removals
        removals = [stored for stored in removals if stored.job.id not in stale]


def _planned(context: Context, old: StoredJob | None, new: StoredJob) -> PlannedJob:
    job = new.job
    if old is None:
        return PlannedJob(job.id, job.name, "created", _differences(context, None, new))
    differences = []
    if JobVersion.of(old) != JobVersion.of(new):
        differences = _differences(context, old, new)
    if old.applied_from != new.applied_from:
        differences.append(Difference("applied_from", old.applied_from, new.applied_from))
    return PlannedJob(job.id, job.name, "updated" if differences else "unchanged", differences)


def _differences(context: Context, old: StoredJob | None, new: StoredJob | None) -> list[Difference]:
    before, after = (JobVersion.of(stored) if stored else None for stored in (old, new))
    return version_differences(before, after, mask_for(context.profile, context.store.connection.url))
