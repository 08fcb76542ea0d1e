"""The links between jobs that run `after` one another: finding the jobs that a schedule names, and following links."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass

from wakeline.common.errors import BadInput, WakelineError, quoted, suggestion
from wakeline.model.jobs import Job, StoredJob
from wakeline.model.runs import Run
from wakeline.operations.context import Context
from wakeline.runtime.output_files import with_output
from wakeline.schedules.after import after_jobs

# Gives the ids of the jobs that an id or a name stands for.
Lookup = Callable[[str], list[str]]
# How many runs to search for a job's last success: a few at first, since it is usually among the newest.
_LOOK_BACK_LIMITS = (5, 1000)


def stored_matches(context: Context, reference: str) -> list[StoredJob]:
    """The job with this id, or else the jobs with this name."""
    jobs, profile = context.store.jobs, context.profile.name
    return jobs.get_many(profile, [reference]) or jobs.named(profile, reference)


def linked(context: Context, job: Job, earlier: Job | None = None) -> Job:
    """The job with ids in its `after`. For an edit, `earlier` is the job as it was, whose links may be gone by now."""

    def lookup(reference: str) -> list[str]:
        if reference in (job.id, job.name) and not stored_matches(context, reference):
            return [job.id]
        return [stored.job.id for stored in stored_matches(context, reference)]

    def known_names() -> set[str]:
        if job.made_by:
            return set()  # a suggestion could name a job that the agent may not see
        rows = context.store.dashboard_queries.job_rows(context.profile.name)
        return {word for row in rows for word in (row.id, row.name)}

    return with_ids(job, lookup, known_names, may_be_gone=earlier.earlier_jobs if earlier else ())


def with_ids(
    job: Job, lookup: Lookup, known_names: Callable[[], Collection[str]], may_be_gone: Collection[str]
) -> Job:
    """Replaces each name in the job's `after` by an id. Raises BadInput for one that is unknown or not unique."""
    if not job.earlier_jobs:
        return job
    ids = []
    for reference in job.earlier_jobs:
        found = lookup(reference)
        if not found and reference in may_be_gone:
            found = [reference]
        if not found:
            fix = suggestion(reference, known_names()) or (
                "Create that job first. Join several jobs with `and`. For a time, write it like 'in 2h'."
            )
            raise BadInput(f"there is no job {quoted(reference)} to run after", fix, field="schedule")
        if len(found) > 1:
            fix = f"Use an id: {', '.join(found[:10])}."
            raise BadInput(f"{len(found)} jobs are named {quoted(reference)}", fix, field="schedule")
        ids += found
    return job.model_copy(update={"schedule": after_jobs(ids)})


@dataclass(frozen=True)
class Link:
    """A job that another one runs after."""

    id: str
    stored: StoredJob | None  # None if it has been removed
    has_succeeded: bool  # since the later job last fired

    @property
    def name(self) -> str:
        return self.stored.job.name if self.stored else self.id

    @property
    def progress(self) -> str:
        if self.has_succeeded:
            return "has succeeded"
        if self.stored is None:
            return "is removed"
        if self.stored.state != "scheduled":
            return f"is {self.stored.state}"
        return "is waited for"


def links_of(context: Context, job: Job) -> list[Link]:
    if not job.earlier_jobs:
        return []
    jobs, profile = context.store.jobs, context.profile.name
    found = {stored.job.id: stored for stored in jobs.get_many(profile, job.earlier_jobs)}
    succeeded = jobs.succeeded_links(profile, job)
    return [Link(job_id, found.get(job_id), job_id in succeeded) for job_id in job.earlier_jobs]


def later_jobs(context: Context, job_id: str) -> list[Job]:
    """The jobs that name this one in their `after`."""
    return [stored.job for stored in context.store.jobs.later(context.profile.name, job_id)]


def all_later_jobs(context: Context, job: Job) -> Iterator[Job]:
    return _reachable(job, lambda each: later_jobs(context, each.id))


def all_earlier_jobs(context: Context, job: Job) -> Iterator[Job]:
    jobs, profile = context.store.jobs, context.profile.name
    return _reachable(job, lambda each: [stored.job for stored in jobs.get_many(profile, each.earlier_jobs)])


def _reachable(start: Job, neighbours: Callable[[Job], list[Job]]) -> Iterator[Job]:
    seen, to_visit = {start.id}, [start]
    while to_visit:
        for job in neighbours(to_visit.pop()):
            if job.id not in seen:
                seen.add(job.id)
                to_visit.append(job)
                yield job


def removal_warning(context: Context, job_id: str) -> str | None:
    """What the removal of this job means for those that run after it, if any do."""
    names = [job.name for job in later_jobs(context, job_id)]
    if not names:
        return None
    return f"These jobs run after it, and cannot start without it: {', '.join(names)}."


def latest_inputs(context: Context, job: Job) -> dict[str, str]:
    """For a run by hand, the newest successful run of each job in its `after` that has one."""
    inputs = {}
    for job_id in job.earlier_jobs:
        for limit in _LOOK_BACK_LIMITS:
            runs = context.store.runs.newest(context.profile.name, job_id, limit)
            success = next((run for run in runs if run.status == "succeeded"), None)
            if success:
                inputs[job_id] = success.id
                break
    return inputs


def input_runs(context: Context, run: Run) -> list[Run]:
    """The earlier runs whose output and files this run gets. Raises if one is gone, or is not for its eyes."""
    found = []
    for job_id, run_id in sorted(run.inputs.items()):
        earlier = context.store.runs.get(run.profile, run_id)
        if earlier is None:
            raise WakelineError(f"run {run_id} of job {job_id} is no longer kept", "Run that job again.")
        if not may_read(context, run.job, job_id, earlier):
            cause = f"an agent made this job, and may not read the output of job {job_id}"
            raise WakelineError(cause, "Create the job yourself.")
        found.append(with_output(context.profile, context.store, earlier))
    return found


def may_read(context: Context, job: Job, source: str, earlier: Run) -> bool:
    """Whether the job may see the output of the run `earlier`. A job that the owner made may see any.

    One that an agent made may see those of its maker, of its maker's other jobs, and of the jobs that its maker reads.
    The run is checked, and not the id, because an agent can choose an id that finds the runs of an owner's job.
    """
    if job.made_by is None or job.made_by in (earlier.job.made_by, earlier.job_id):
        return True
    maker = context.store.jobs.get(context.profile.name, job.made_by)
    return maker is not None and source != "self" and source in maker.job.sources
