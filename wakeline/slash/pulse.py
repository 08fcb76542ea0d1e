"""The /pulse command, which manages a chat's wakes, and /remind, which sets a plain reminder."""

from collections.abc import Callable
from datetime import datetime
from typing import Any

from wakeline.common.errors import BadInput, suggestion
from wakeline.model.jobs import StoredJob
from wakeline.operations import jobs, wakes
from wakeline.slash.job_lines import job_line, job_list
from wakeline.slash.request import Request

HELP = """\
/pulse - this chat's state and quota
/pulse add WHEN NOTE - as in: /pulse add in 2h check the deploy. Also --until "in 30d"|never|done, --max-fires N
/pulse list | why [ID] | pause ID | resume ID | renew ID | cancel ID | off | on
/remind WHEN TEXT - a plain reminder"""
_LEDGER_LINES = 10


def pulse(request: Request) -> str:
    context, chat = request.context, request.chat
    word, rest = request.next_word()
    if word in ("", "status"):
        return _state(wakes.chat_state(context, chat))
    if word in ("off", "on"):
        return _state(wakes.set_off(context, chat, word == "off"))
    if word == "add":
        return _add(rest)
    if word == "list":
        return job_list(
            wakes.list_wakes(context, chat),
            if_empty="This chat has no wakes. Try: /pulse add in 2h check the deploy",
        )
    if word == "why":
        return _why(rest)
    until, rest = rest.flag("until")
    actions: dict[str, Callable[[StoredJob], StoredJob]] = {
        "pause": lambda stored: jobs.set_paused(context, stored.job.id, True),
        "resume": lambda stored: jobs.set_paused(context, stored.job.id, False),
        "renew": lambda stored: wakes.renew_wake(context, stored, until),
        "cancel": lambda stored: jobs.remove_job(context, stored.job.id),
    }
    if word not in actions:
        return f"{suggestion(word, [*actions, 'add', 'list', 'why', 'off', 'on'])}\n{HELP}".strip()
    if not rest.text:
        raise BadInput("no wake is named", f"Write /pulse {word} ID; /pulse list shows the ids.")
    changed = actions[word](wakes.find_wake(context, rest.text, chat))
    if word == "cancel":
        return f"Cancelled {changed.job.id}: {changed.job.name}"
    return job_line(changed)


def remind(request: Request) -> str:
    if request.text.lower().startswith("me "):
        _, request = request.next_word()
    when, text = request.when_and_rest("Write it like: /remind in 20m take the bread out")
    # As a schedule, `20m` means every 20 minutes. In a reminder it means once, in 20 minutes.
    if when[0].isdigit() and request.schedule(when).kind == "interval":
        when = f"in {when}"
    entry = {"kind": "message", "schedule": when, "text": text, "deliver": request.chat}
    stored = request.job_already_made() or jobs.create_job(request.context, entry, default_id=request.new_id)
    return f"Reminder {job_line(stored)}"


def _add(request: Request) -> str:
    until, request = request.flag("until")
    max_fires, request = request.flag("max-fires")
    when, note = request.when_and_rest("Write it like: /pulse add in 2h check the deploy")
    entry = wakes.wake_entry(request.chat, when, note, until, max_fires)
    stored = request.job_already_made() or wakes.add_wake(request.context, entry, default_id=request.new_id)
    reply = f"Wake {job_line(stored)}"
    if wakes.chat_state(request.context, request.chat).off:
        reply += "\nWakes are off in this chat: /pulse on"
    return reply


def _state(state: wakes.ChatState) -> str:
    mode = "off in this chat, and are recorded as skipped" if state.off else "on in this chat"
    return f"Wakes are {mode}. Scheduled: {state.wakes}. Today: {state.wakes_today} of {state.max_wakes_per_day}."


def _why(request: Request) -> str:
    context, chat = request.context, request.chat
    job_id = None
    if request.text:
        job_id = wakes.find_wake(context, request.text, chat).job.id
    entries = wakes.ledger(context, chat, _LEDGER_LINES, job_id)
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
