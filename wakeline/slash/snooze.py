"""/snooze repeats a sent reminder later, and /done ticks it off. Neither changes the reminder's own schedule."""

from wakeline.common.errors import BadInput, NotFound, quoted
from wakeline.model.entries import Entry
from wakeline.model.jobs import StoredJob
from wakeline.model.runs import Run
from wakeline.operations import alerts, jobs, reminders
from wakeline.operations.files import download_command
from wakeline.runtime.output_files import with_output
from wakeline.slash.actions import Action, Takes
from wakeline.slash.job_lines import confirmation
from wakeline.slash.request import Request

HELP = "/snooze 10m - repeat the last reminder, or the one that you reply to"
DONE_HELP = "/done - tick that reminder off, and cancel its snooze"


def _snooze(request: Request) -> str:
    stored = request.job_already_made() or _create_repeat(request)
    cancel_command = "remind cancel" if stored.job.deliver == request.chat else "cron remove"
    return confirmation(request, "Snoozed as", stored, cancel_command)


def _create_repeat(request: Request) -> StoredJob:
    moment = request.pause_end()
    if moment is None:
        raise BadInput("it does not say for how long", "Write it like /snooze 10m or /snooze until 17:00.")
    sent = with_output(request.context.profile, request.context.store, _sent_reminder(request))
    kept = sent.job.model_dump(include={"name", "format", "urgent", "quiet_hours", "tz"}, exclude_none=True)
    entry = {"kind": "message", "schedule": moment.isoformat(), "text": _text_of_repeat(request, sent)}
    return request.create_job(kept | entry | {"description": _repeat_of(sent)} | _where(request, sent))


def _text_of_repeat(request: Request, sent: Run) -> str:
    """A repeat has no files of its own, so it says where the reminder's are."""
    lines = [sent.output]
    for file in sent.files:
        command = download_command(request.context.profile.name, sent.id, file.name)
        lines.append(f"Its file {file.name} is in the earlier message. Or get it with: {command}")
    return "\n\n".join(filter(None, lines))


def _where(request: Request, sent: Run) -> Entry:
    """The repeat comes to this chat, unless the command was typed here for a reminder that went elsewhere."""
    if "id" not in request.flags or request.is_press:
        return {}
    targets = request.context.routes.resolve_all(sent.job.deliver, sent.job.origin)
    if request.chat in map(str, targets):
        return {}
    return sent.job.model_dump(include={"deliver", "origin"}, exclude_none=True)


def _repeat_of(sent: Run) -> str:
    """The description of a repeat, by which /done finds it."""
    return f"Snoozed from run {sent.id}"


def _sent_reminder(request: Request) -> Run:
    """The reminder that `--id` names by its run or its job, or else the one that the message refers to."""
    context, named = request.context, request.flags.get("id")
    if named is None:
        return reminders.reminder_meant(context, request.chat, request.reply_context)
    sent = context.store.runs.get(context.profile.name, named) or alerts.newest_run(
        context, named, ["succeeded"]
    )
    if sent is None or sent.status != "succeeded" or not sent.job.traits.sends_fixed_text:
        raise NotFound(f"{quoted(named)} is no sent reminder, or is too old", "Set a new one with /remind.")
    return sent


def _done(request: Request) -> str:
    context, sent = request.context, _sent_reminder(request)
    lines = [f"Ticked off {sent.job_name}."]
    for stored in jobs.list_jobs(context):
        if stored.job.description == _repeat_of(sent) and not stored.is_over:
            jobs.remove_job(context, stored.job.id)
            lines.append("Its snooze is cancelled.")
        elif stored.job.id == sent.job_id and stored.state == "scheduled" and stored.next_run_at:
            lines.append(
                f"It comes again {request.time_words.say(stored.next_run_at, zone=stored.job.zone)}."
            )
    return " ".join(lines)


snooze = Action("snooze 10m | until 17:00 [--id REMINDER]", _snooze, Takes.VALUE, ("until", "id"))
done = Action("done [--id REMINDER]", _done, flags=("id",))
