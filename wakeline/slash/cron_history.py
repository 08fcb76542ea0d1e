"""`/cron history` and `/cron undo`. Others may read the chat, so a job's texts are named but not shown."""

from wakeline.common.errors import BadInput, NotFound, quoted
from wakeline.model.differences import Difference
from wakeline.model.job_changes import JobChange
from wakeline.model.jobs import JOB_FIELDS, StoredJob
from wakeline.operations.job_history import ShownChange, changes_of, id_with_history
from wakeline.operations.undo import undo as undo_change
from wakeline.slash.job_lines import job_line
from wakeline.slash.request import Request

_MAX_LISTED = 10
_SHOWN_TEXTS = ("schedule", "state", "tz", "active_hours", "quiet_hours", "model")


def find(request: Request, name: str) -> StoredJob:
    """The job of this name, or the removed one. Another chat's wake is not found."""
    if not name:
        raise BadInput("no job is named", f"Write /{request.usage}; /cron shows them.")
    context = request.context
    # The error of `id_with_history` is not passed on, because its "Did you mean" could name another chat's wake.
    not_found = NotFound(f"there is no job {quoted(name)}", "/cron shows them.")
    try:
        job_id = id_with_history(context, name)
    except NotFound:
        raise not_found from None
    changes = context.store.job_changes.of(context.profile.name, job_id)
    stored = context.store.jobs.get(context.profile.name, job_id)
    if stored is None and changes:
        stored = changes[0].removed
    if stored is None or (stored.job.traits.is_wake and stored.job.chat != request.chat):
        raise not_found
    return stored


def history(request: Request, stored: StoredJob) -> str:
    changes = changes_of(request.context, stored.job.id)
    if not changes:
        return f"No change of {stored.job.name} is kept."
    lines = [_change_line(request, shown) for shown in changes[:_MAX_LISTED]]
    if len(changes) > _MAX_LISTED:
        lines.append(f"and {len(changes) - _MAX_LISTED} more, which `wakeline cron history` shows")
    return _without_home(request, "\n".join(lines))


def undo(request: Request, stored: StoredJob) -> str:
    context = request.context
    changes = context.store.job_changes.of(context.profile.name, stored.job.id)
    # If its worker dies, the command runs again. It must not go a second change back then.
    if any(change.by.run_id == request.run_id for change in changes):
        return job_line(request, stored)
    undone = undo_change(context, stored.job.id)
    lines = [undone.summary, *_fields(undone.change, undone.differences), job_line(request, undone.stored)]
    return _without_home(request, "\n".join(lines + undone.warnings))


def _change_line(request: Request, shown: ShownChange) -> str:
    change = shown.change
    line = f"{change.number}. {request.time_words.say(change.at)}: {shown.summary}"
    return "\n".join([line, *_fields(change, shown.differences)])


def _fields(change: JobChange, differences: list[Difference]) -> list[str]:
    if change.before is None or change.after is None:
        return []
    return [f"  {difference.field}: {_values(difference)}" for difference in differences]


def _values(difference: Difference) -> str:
    field = JOB_FIELDS.get(difference.field)
    if difference.field in _SHOWN_TEXTS or (field and field.value_type not in ("text", "list")):
        return difference.in_one_line()
    return "changed"


def _without_home(request: Request, text: str) -> str:
    return text.replace(f"{request.context.profile.home.root}/", "")
