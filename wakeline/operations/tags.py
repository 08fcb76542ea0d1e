"""Finds, pauses and resumes the jobs that have a tag."""

from datetime import datetime

from wakeline.common.errors import NotFound, quoted, suggestion
from wakeline.model.jobs import Pause, StoredJob
from wakeline.operations.context import Context
from wakeline.operations.pauses import revise_each
from wakeline.operations.revisions import revised


def known_tag(context: Context, text: str) -> str:
    """The tag as jobs spell it. One that no job has is refused, since it is probably mistyped."""
    tag = text.strip().lower()
    rows = context.store.dashboard_queries.job_rows(context.profile.name)
    known = sorted({each for row in rows for each in row.tags})
    if tag in known:
        return tag
    fix = "Give a job one with `cron update JOB --tag NAME`."
    if known:
        fix = suggestion(tag, known) or f"Some that exist are {', '.join(known[:10])}."
    raise NotFound(f"no job has the tag {quoted(text)}", fix)


def with_tag(context: Context, jobs: list[StoredJob], text: str | None) -> list[StoredJob]:
    """Those of the jobs that have the tag, or all of them if none is given."""
    if text is None:
        return jobs
    tag = known_tag(context, text)
    return [stored for stored in jobs if tag in stored.job.tags]


def pause_tagged(context: Context, text: str, until: datetime | None = None) -> list[StoredJob]:
    """Pauses each job that has the tag, and returns those. A job that is paused with no end is left alone."""
    tag = known_tag(context, text)
    pause = Pause(paused_until=until) if until else None
    return revise_each(
        context,
        lambda stored: tag in stored.job.tags and (stored.state == "scheduled" or stored.pause is not None),
        lambda old, now: revised(old, old.job, now, paused=True, pause=pause),
    )


def resume_tagged(context: Context, text: str) -> list[StoredJob]:
    """Resumes each paused job that has the tag, and returns those."""
    tag = known_tag(context, text)
    return revise_each(
        context,
        lambda stored: tag in stored.job.tags and stored.state == "paused",
        lambda old, now: revised(old, old.job, now, paused=False),
    )
