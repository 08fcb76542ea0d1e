"""Raises an event in Wakeline when a sub-agent or a kanban task of Hermes ends, or its model's API fails."""

from collections import deque
from functools import partial
from typing import Any

from gateway.session_context import get_session_env

from .link import ask, log

# Hermes's hook -> the event, and the hook's arguments that make up its text.
_EVENTS = {
    "subagent_stop": ("hermes.subagent_done", ("child_status", "child_role", "child_summary")),
    "kanban_task_completed": ("hermes.kanban_completed", ("task_id", "board", "assignee", "summary")),
    "kanban_task_blocked": ("hermes.kanban_blocked", ("task_id", "board", "assignee", "reason")),
    "api_request_error": ("hermes.api_error", ("provider", "model", "status_code", "reason", "error")),
}
_failed_turns: deque[object] = deque(maxlen=100)


def register(ctx: Any) -> None:
    for hook in _EVENTS:
        ctx.register_hook(hook, partial(_report, hook))


def _report(hook: str, **given: Any) -> None:
    # Wakeline's own runs come through the API. If they raised events, a wake could wake itself for ever.
    if get_session_env("HERMES_SESSION_PLATFORM") == "api_server":
        return
    if hook == "api_request_error":  # Hermes reports each retry too
        if given.get("turn_id") in _failed_turns:
            return
        _failed_turns.append(given.get("turn_id"))
    event, names = _EVENTS[hook]
    payload = "\n".join(f"{name}: {given[name]}" for name in names if given.get(name))
    # The hook waits for this, because a kanban worker's process ends right after its task.
    answer = ask("event", name=event, payload=payload)
    if "error" in answer:
        log.warning("The event %s is lost: %s", event, answer["error"])
