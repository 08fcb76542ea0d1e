"""The /snooze command, which repeats a reminder later. The repeat is a new reminder, so the first one is unchanged."""

from wakeline.common.errors import BadInput
from wakeline.model.jobs import StoredJob
from wakeline.operations import reminders
from wakeline.slash.actions import Action, Takes
from wakeline.slash.job_lines import confirmation
from wakeline.slash.request import Request

HELP = "/snooze 10m - repeat the last reminder, or the one that you reply to"


def _snooze(request: Request) -> str:
    stored = request.job_already_made() or _create_repeat(request)
    return confirmation(request, "Snoozed as", stored, "remind cancel")


def _create_repeat(request: Request) -> StoredJob:
    moment = request.pause_end()
    if moment is None:
        raise BadInput("it does not say for how long", "Write it like /snooze 10m or /snooze until 17:00.")
    sent = reminders.reminder_meant(request.context, request.chat, request.reply_context)
    kept = sent.job.model_dump(include={"name", "format", "urgent", "quiet_hours", "tz"}, exclude_none=True)
    return request.create_job(kept | {"kind": "message", "schedule": moment.isoformat(), "text": sent.output})


snooze = Action("snooze 10m | until 17:00", _snooze, Takes.VALUE, ("until",))
