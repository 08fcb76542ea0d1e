"""The commands /new and /stop, which act on a chat's conversation with the agent."""

from wakeline.model.chats import turn_job_id
from wakeline.model.runs import Run
from wakeline.operations.runs import get_run
from wakeline.slash.actions import Action
from wakeline.slash.request import Request

NEW_HELP = "/new - start a new conversation"
STOP_HELP = "/stop - stop what the agent is doing in this chat"
_PAGE = 20


def unanswered(request: Request) -> list[Run]:
    """The chat's turns that have not ended, newest first, and then any wake that is running."""
    store, profile = request.context.store, request.context.profile.name
    limit = _PAGE
    turns = store.runs.newest(profile, turn_job_id(request.chat), limit)
    # Turns are answered in order, so those before one that has ended have ended too.
    while len(turns) == limit and not turns[-1].finished:
        limit *= 4
        turns = store.runs.newest(profile, turn_job_id(request.chat), limit)
    holder = store.runs.get(profile, store.chats.last_turn(profile, request.chat) or "")
    if holder and holder.job.traits.is_wake:
        turns.append(holder)
    return [run for run in turns if not run.finished]


def _new(request: Request) -> str:
    request.context.store.chats.restart(request.context.profile.name, request.chat, request.run_id)
    reply = "This is a new conversation. The agent's memories, and this chat's wakes and reminders, stay."
    if unanswered(request):
        reply += f"\nThe agent is still at work. To end that: {request.prefix}stop"
    return reply


def _stop(request: Request) -> str:
    store, profile = request.context.store, request.context.profile.name
    asked_at = get_run(request.context, request.run_id).scheduled_at
    # The newest go first, so that none starts in place of one that is stopped. A later message is still answered.
    earlier = [run for run in unanswered(request) if run.scheduled_at <= asked_at]
    stopped = [run for run in earlier if store.runs.cancel(profile, run.id)]
    if not stopped:
        return "The agent is doing nothing in this chat."
    lines = ["Stopped."]
    lines += [f"Wake {run.job_id} keeps its schedule." for run in stopped if run.job.traits.is_wake]
    waiting = sum(run.status == "queued" and not run.job.traits.is_wake for run in stopped)
    if waiting:
        lines.append(f"Waiting messages that will get no answer: {waiting}.")
    return " ".join(lines)


new = Action("new", _new)
stop = Action("stop", _stop)
