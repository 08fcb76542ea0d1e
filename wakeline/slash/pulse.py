"""The /pulse command, which manages a chat's wakes."""

from datetime import datetime
from typing import Any

from wakeline.common.errors import BadInput
from wakeline.model.jobs import StoredJob
from wakeline.operations import jobs, wakes
from wakeline.slash import cron
from wakeline.slash.actions import LIFETIME_FLAGS, Action, JobAction, Takes, run_action
from wakeline.slash.job_lines import confirmation, job_line, job_list
from wakeline.slash.request import Request

HELP = """\
/pulse - this chat's state and quota
/pulse add WHEN NOTE - as in: /pulse add in 2h check the deploy. Also --until "in 30d"|never|done, --max-fires N
/pulse list | why [ID] | pause ID [2h] | resume ID | renew ID | cancel ID | off [2h] | on"""
_LEDGER_LINES = 10


def pulse(request: Request) -> str:
    return run_action(request, _ACTIONS, "status", HELP)


def _status(request: Request) -> str:
    state = wakes.chat_state(request.context, request.chat)
    mode = "on in this chat"
    if state.off:
        mode = f"{_off_words(request, state)}, and are recorded as skipped"
    return f"Wakes are {mode}. Scheduled: {state.wakes}. Today: {state.wakes_today} of {state.max_wakes_per_day}."


def _off_words(request: Request, state: wakes.ChatState) -> str:
    if state.off_until:
        return f"off in this chat until {request.time_words.say(state.off_until)}"
    return "off in this chat"


def _off(request: Request) -> str:
    wakes.set_off(request.context, request.chat, True, request.pause_end())
    return _status(request)


def _on(request: Request) -> str:
    wakes.set_off(request.context, request.chat, False)
    return _status(request)


def _add(request: Request) -> str:
    when, note = request.when_and_rest("pulse add", "in 2h check the deploy")
    flags = request.flags
    entry = wakes.wake_entry(request.chat, when, note, flags.get("until"), flags.get("max-fires"))
    entry |= request.wake_fields
    stored = request.job_already_made() or wakes.add_wake(request.context, entry, default_id=request.new_id)
    reply = confirmation(request, "Wake", stored, "pulse cancel")
    state = wakes.chat_state(request.context, request.chat)
    if state.off:
        reply += f"\nWakes are {_off_words(request, state)}: {request.prefix}pulse on"
    return reply


def _list(request: Request) -> str:
    found = wakes.list_wakes(request.context, request.chat)
    return job_list(request, found, if_empty="This chat has no wakes. Try: /pulse add in 2h check the deploy")


def _renew(request: Request, stored: StoredJob) -> str:
    return job_line(request, wakes.renew_wake(request.context, stored, request.flags.get("until")))


def _cancel(request: Request, stored: StoredJob) -> str:
    job = jobs.remove_job(request.context, stored.job.id).job
    return f"Cancelled {job.id}: {job.name}"


def _find(request: Request, name: str) -> StoredJob:
    if not name:
        raise BadInput("no wake is named", f"Write /{request.usage}; /pulse list shows the ids.")
    return wakes.find_wake(request.context, name, request.chat)


def _why(request: Request) -> str:
    job_id = None
    if request.text:
        job_id = _find(request, request.text).job.id
    entries = wakes.ledger(request.context, request.chat, _LEDGER_LINES, job_id)
    if not entries:
        return "No wake has fired in this chat yet."
    return "\n".join(_ledger_line(entry) for entry in entries)


def _ledger_line(entry: dict[str, Any]) -> str:
    """One firing and what became of it. The agent's summary is left out, because it must never reach the chat."""
    result = entry["status"]
    if result == "succeeded" and entry["delivery"]:
        result = entry["delivery"]
    if entry["reason"]:
        result += f" ({entry['reason']})"
    if entry["outcome"]:
        result = f"{entry['outcome']}, {result}"
    scheduled_at = datetime.fromisoformat(entry["scheduled_at"])
    return f"{scheduled_at:%Y-%m-%d %H:%M} {entry['job_name']}: {result}"


_ACTIONS: dict[str, Action | JobAction] = {
    "status": Action("pulse status", _status),
    "off": Action("pulse off [2h | until 06:00]", _off, Takes.VALUE, ("until",)),
    "on": Action("pulse on", _on),
    "add": Action("pulse add WHEN NOTE [--until WHEN] [--max-fires N]", _add, Takes.TEXT, LIFETIME_FLAGS),
    "list": Action("pulse list", _list),
    "why": Action("pulse why [ID]", _why, Takes.VALUE),
    "pause": JobAction("pulse pause ID [2h | until 06:00]", _find, cron.pause, Takes.VALUE, ("until",)),
    "resume": JobAction("pulse resume ID", _find, cron.resume),
    "renew": JobAction("pulse renew ID [--until WHEN]", _find, _renew, flags=("until",)),
    "cancel": JobAction("pulse cancel ID", _find, _cancel),
}
