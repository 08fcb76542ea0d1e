"""/pulse and /remind."""

from collections.abc import Callable
from datetime import datetime

from wakeline.common.errors import BadInput, suggestion
from wakeline.model.jobs import StoredJob
from wakeline.operations import jobs, wakes
from wakeline.schedules import Watch, describe
from wakeline.slash.request import Request

HELP = """\
/pulse - this chat's state and quota
/pulse add WHEN NOTE - as in: /pulse add in 2h check the deploy. Also --until "in 30d"|never|done, --max-fires N
/pulse list | why [ID] | pause ID | resume ID | renew ID | cancel ID | off | on
/remind WHEN TEXT - a plain reminder"""
_MAX_LISTED = 50
_LEDGER_LINES = 10


def line_of(stored: StoredJob) -> str:
    job = stored.job

    def clock(moment: datetime) -> str:
        return f"{moment.astimezone(job.zone):%Y-%m-%d %H:%M}"

    facts = [describe(job.schedule)]
    if stored.state != "scheduled":
        facts.append(stored.state if stored.state == "paused" or stored.over else "due now")
    elif stored.next_run_at and job.schedule.kind != "once" and not isinstance(job.schedule, Watch):
        facts.append(f"next {clock(stored.next_run_at)}")
    facts += ["until done"] * job.until.done + ([f"ends {clock(job.expires)}"] if job.expires else [])
    facts += [f"cannot check: {stored.trouble}"] if stored.trouble else []
    return f"{job.id}: {job.name} ({', '.join(facts)})"


def listing(found: list[StoredJob], none: str) -> str:
    live = [stored for stored in found if not stored.over]
    more = [f"and {len(live) - _MAX_LISTED} more"] if len(live) > _MAX_LISTED else []
    return "\n".join([*map(line_of, live[:_MAX_LISTED]), *more]) or none


def pulse(request: Request) -> str:
    context, chat = request.context, request.chat
    word, rest = request.next_word()
    if word in ("", "status", "off", "on"):
        return _state(
            wakes.set_off(context, chat, word == "off")
            if word[:1] == "o"
            else wakes.chat_state(context, chat)
        )
    if word == "add":
        return _add(rest)
    if word == "list":
        return listing(
            wakes.list_wakes(context, chat), "This chat has no wakes. Try: /pulse add in 2h check the deploy"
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
    return f"Cancelled {changed.job.id}: {changed.job.name}" if word == "cancel" else line_of(changed)


def remind(request: Request) -> str:
    if request.text.lower().startswith("me "):
        request = request.next_word()[1]
    when, text = request.when_and_rest("Write it like: /remind in 20m take the bread out")
    # To a reminder, a bare length means once.
    when = f"in {when}" if when[0].isdigit() and request.schedule(when).kind == "interval" else when
    entry = {"kind": "message", "schedule": when, "text": text, "deliver": request.chat}
    stored = request.made() or jobs.create_job(request.context, entry, default_id=request.new_id)
    return f"Reminder {line_of(stored)}"


def _add(request: Request) -> str:
    until, request = request.flag("until")
    max_fires, request = request.flag("max-fires")
    when, note = request.when_and_rest("Write it like: /pulse add in 2h check the deploy")
    entry = wakes.wake_entry(request.chat, when, note, until, max_fires)
    stored = request.made() or wakes.add_wake(request.context, entry, default_id=request.new_id)
    off = "\nWakes are off in this chat: /pulse on" * wakes.chat_state(request.context, request.chat).off
    return f"Wake {line_of(stored)}{off}"


def _state(state: wakes.ChatState) -> str:
    mode = "off in this chat, and are recorded as skipped" if state.off else "on in this chat"
    return f"Wakes are {mode}. Scheduled: {state.wakes}. Today: {state.wakes_today} of {state.max_wakes_per_day}."


def _why(request: Request) -> str:
    context, chat = request.context, request.chat
    job_id = wakes.find_wake(context, request.text, chat).job.id if request.text else None
    lines = []
    for entry in wakes.ledger(context, chat, _LEDGER_LINES, job_id):
        # The summary is for the ledger alone, and never goes into the chat.
        fate = entry["delivery"] if entry["status"] == "succeeded" and entry["delivery"] else entry["status"]
        facts = [entry["outcome"], f"{fate} ({entry['reason']})" if entry["reason"] else fate]
        lines.append(
            f"{entry['scheduled_at'][:16].replace('T', ' ')} {entry['job_name']}: {', '.join(filter(None, facts))}"
        )
    return "\n".join(lines) or "No wake has fired in this chat yet."
