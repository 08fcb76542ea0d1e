"""Notes that two targets are the same chat, and moves the wakes and silence watchers that belong there."""

from dataclasses import replace

from wakeline.common.errors import BadInput
from wakeline.model.jobs import Job, StoredJob
from wakeline.model.targets import Target
from wakeline.operations.context import Context


def note_heard_as(context: Context, target: Target, heard_as: Target) -> None:
    """Stores the spelling under which a target's chat is heard. It is safe to repeat."""
    names, profile = context.store.chat_names, context.profile.name
    earlier = names.heard_as(profile, target)
    if not names.save(profile, target, heard_as):
        return
    if heard_as != target or earlier != target:
        for stored in context.store.jobs.all(profile):
            _move(context, stored, target, heard_as)
    names.set_checked(profile, str(target), True)


def _move(context: Context, stored: StoredJob | None, target: Target, heard_as: Target) -> None:
    jobs = context.store.jobs
    while (
        stored and stored.job.chat not in (None, str(heard_as)) and _belongs_to(context, stored.job, target)
    ):
        if jobs.save(replace(stored, job=stored.job.model_copy(update={"chat": str(heard_as)}))):
            return
        stored = jobs.get(stored.profile, stored.job.id)  # it has changed since it was read


def _belongs_to(context: Context, job: Job, target: Target) -> bool:
    if job.chat == str(target):
        return True
    try:
        return context.routes.resolve_all(job.deliver, job.origin) == [target]
    except BadInput:
        return False
