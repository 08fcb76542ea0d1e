"""Gives Hermes's model Wakeline's tools, and its chats the command /pulse."""

import asyncio
import json
import time
from collections import deque
from functools import partial
from typing import Any

from . import turns
from .link import ask, settings

_START_WINDOW_SECONDS = 60
# The times at which the model last started a job. Wakeline cannot count them, since each request is a new process.
_starts: deque[float] = deque(maxlen=settings()["max_starts"])


def register(ctx: Any) -> None:
    for name, schema in settings()["tools"].items():
        ctx.register_tool(
            name=schema["name"], toolset="wakeline", schema=schema, handler=partial(_call_tool, name)
        )
    ctx.register_command("pulse", _pulse, description="Manage this chat's wakes")
    ctx.register_hook("pre_tool_call", _keep_jobs_from_scheduling)


def _call_tool(
    name: str, arguments: dict[str, Any], task_id: str = "", session_id: str = "", **_: Any
) -> str:
    turn = turns.running.get(task_id)
    if turn is None:  # or else jobs and wakes could multiply with nobody watching
        return json.dumps(
            {"error": "This tool works only while you answer a person, in a chat or the terminal."}
        )
    if arguments.get("action") == "run":
        now = time.monotonic()
        if len(_starts) == _starts.maxlen and now - _starts[0] < _START_WINDOW_SECONDS:
            return json.dumps({"error": f"You can start {_starts.maxlen} runs a minute at most."})
        _starts.append(now)
    answer = ask("tool", name=name, arguments=arguments, chat=turn.chat, session=session_id or turn.session)
    return str(answer.get("text") or json.dumps(answer))


async def _pulse(text: str) -> str:
    """It runs in a thread, since Hermes calls it on the loop that serves all chats."""
    return await asyncio.to_thread(_answer_pulse, turns.current_message.get(), text)


def _answer_pulse(message: turns.Message | None, text: str) -> str:
    if message is None:
        return "/pulse works in a chat. In a terminal, use `wakeline pulse`."
    session = message.sessions.get_or_create_session(message.source).session_id
    answer = ask("pulse", text=text, chat=message.chat, session=session, user=message.source.user_name)
    if "error" in answer:
        return f"That did not work: {answer['error']}"
    return str(answer["text"])


def _keep_jobs_from_scheduling(tool_name: str, session_id: str = "", **_: Any) -> dict[str, str] | None:
    """Hermes withholds `cronjob` from its own scheduled jobs. The jobs that Wakeline runs in it must not gain that."""
    if tool_name == "cronjob" and session_id.startswith("wakeline-"):
        return {"action": "block", "message": "A scheduled job cannot schedule others."}
    return None
