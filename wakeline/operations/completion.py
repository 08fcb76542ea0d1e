"""Fills in the fields of a job that depend on its profile: its queue, its chat, and a wake's lifetime."""

from datetime import datetime, timedelta

from wakeline.common.errors import BadInput, NotSetUp
from wakeline.model.jobs import Job
from wakeline.model.targets import split_targets
from wakeline.operations.context import Context
from wakeline.operations.placement import tie_to_home


def completed(context: Context, job: Job, now: datetime, earlier: Job | None = None) -> Job:
    """The job with its queue, chat and lifetime filled in. For an edit, `earlier` is the job as it was."""
    changes: dict[str, object] = {"chat": None}
    queue = context.profile.settings.default_queue
    if queue != "default" and "queue" not in job.model_fields_set and not tie_to_home(job, context.profile):
        changes["queue"] = queue
    if job.traits.is_wake or job.schedule.kind == "silence":
        changes["chat"] = _chat(context, job)
    if job.traits.is_wake and job.schedule.kind != "once" and job.until.expires is None:
        expires = lifetime_end(context, now)
        if earlier and earlier.expires and earlier.schedule == job.schedule:
            expires = earlier.expires  # an edit that keeps the schedule does not start the lifetime anew
        changes["until"] = job.until.model_copy(update={"expires": expires})
    return job.model_copy(update=changes)


def lifetime_end(context: Context, now: datetime) -> datetime:
    """When a wake that is made now expires, in whole milliseconds, as the store keeps it."""
    end = now + timedelta(days=context.profile.settings.pulse.max_lifetime_days)
    return end.replace(microsecond=end.microsecond // 1000 * 1000)


def _chat(context: Context, job: Job) -> str:
    """The one chat that a wake or a silence watcher belongs to."""
    try:
        targets = context.routes.resolve_all(job.deliver, job.origin)
        chats = [str(context.routes.heard_as(target)) for target in targets]
    except NotSetUp:
        # An imported job may name a platform that is not set up yet. Its chat is then taken as it is written.
        if job.origin and job.deliver == "origin":
            return job.origin.target
        chats = split_targets(job.deliver)
    except BadInput as error:
        raise BadInput(error.cause, error.fix, field="deliver") from None
    if len(chats) > 1:
        what = "a wake" if job.traits.is_wake else "a silence"
        raise BadInput(
            f"{what} belongs to one chat, and this names {len(chats)}", "Name one.", field="deliver"
        )
    return chats[0]
