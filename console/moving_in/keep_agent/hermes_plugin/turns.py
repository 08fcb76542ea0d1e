"""Follows Hermes's turns: a chat's wakes wait while it has one, and each is shown what Wakeline has posted there."""

import asyncio
import json
import time
from contextvars import ContextVar
from dataclasses import dataclass, field
from threading import Event, Lock, Thread
from typing import Any, NamedTuple

from gateway.session_context import get_session_env

from .link import FOLDER, Call, log

# No person is writing in these, and they are no chats that Wakeline could write to.
_UNATTENDED = ("api_server", "cron", "subagent", "webhook", "msgraph_webhook")
_TERMINALS = ("", "cli", "tui", "desktop", "local", "acp")
# If Hermes never tells that a turn has ended, the chat's wakes wait no longer than this.
_MAX_TURN_SECONDS = 3600
# For each chat, the time of the last post that Hermes has been shown.
_SEEN_FILE = FOLDER / "seen.json"

Chat = tuple[str, str, str]  # platform, chat and thread


class Message(NamedTuple):
    """A person's message, as the gateway got it."""

    source: Any
    sessions: Any  # Hermes's SessionStore
    task: "asyncio.Task[Any] | None"  # ends when the message has been answered

    @property
    def chat(self) -> Chat:
        return (self.source.platform.value, str(self.source.chat_id), str(self.source.thread_id or ""))


@dataclass
class Turn:
    chat: Chat | None  # None in Hermes's terminal
    session: str
    seen: float | None = None  # the time of the last post that it was shown
    ended: Event = field(default_factory=Event)


# Hermes tells a slash command nothing of its chat. But it runs in the same task as the hook that sets this.
current_message: ContextVar[Message | None] = ContextVar("wakeline_message", default=None)
# The turns in which a person is being answered, by Hermes's task id. That outlasts a compression, unlike the session's.
running: dict[str, Turn] = {}
_seen_lock = Lock()


def register(ctx: Any) -> None:
    ctx.register_hook("pre_gateway_dispatch", _note_message)
    ctx.register_hook("pre_llm_call", _begin)
    ctx.register_hook("post_llm_call", _save_seen)
    ctx.register_hook("on_session_end", _end)


def _note_message(event: Any, session_store: Any, **_: Any) -> None:
    """Hermes has not yet checked who wrote, so nothing is done for the message here."""
    try:
        task = asyncio.current_task()
    except RuntimeError:
        task = None
    current_message.set(Message(event.source, session_store, task))


def _begin(session_id: str, task_id: str, platform: str, user_message: object, **_: Any) -> str | None:
    if platform in _UNATTENDED:
        return None
    _end(task_id)
    if platform in _TERMINALS:
        running[task_id] = Turn(None, session_id)
        return None
    chat = (platform, get_session_env("HERMES_SESSION_CHAT_ID"), get_session_env("HERMES_SESSION_THREAD_ID"))
    turn = running[task_id] = Turn(chat, session_id)
    call = Call("turn", chat=chat, seen=_read_seen().get(":".join(chat), 0))
    message = current_message.get()
    task = None
    if message and message.task and message.chat == chat and not message.task.done():
        task = message.task
    Thread(target=_close_after_turn, args=(call, task_id, turn, task), daemon=True).start()
    if "error" in call.answer:
        log.warning("This turn is not shown Wakeline's posts: %s", call.answer["error"])
        return None
    # Hermes drops a hook's text from a message with pictures, so those posts are shown again at the next turn.
    if isinstance(user_message, str):
        turn.seen = call.answer["seen"]
    return str(call.answer["text"]) or None


def _close_after_turn(call: Call, task_id: str, turn: Turn, task: "asyncio.Task[Any] | None") -> None:
    """Hermes calls no hook after some failed turns, so the end of the message's task counts too."""
    deadline = time.monotonic() + _MAX_TURN_SECONDS
    while not turn.ended.wait(0.5) and time.monotonic() < deadline:
        if task and task.done():
            if running.get(task_id) is turn:
                _end(task_id)
            break
    call.close()


def _end(task_id: str = "", **_: Any) -> None:
    turn = running.pop(task_id, None)
    if turn:
        turn.ended.set()


def _read_seen() -> dict[str, float]:
    try:
        return dict(json.loads(_SEEN_FILE.read_text()))
    except (OSError, ValueError):
        return {}


def _save_seen(task_id: str, **_: Any) -> None:
    """Only a turn that gave a reply counts as having seen the posts."""
    turn = running.get(task_id)
    if not (turn and turn.chat and turn.seen):
        return
    with _seen_lock:
        draft = _SEEN_FILE.with_suffix(".new")
        draft.write_text(json.dumps(_read_seen() | {":".join(turn.chat): turn.seen}))
        draft.replace(_SEEN_FILE)
