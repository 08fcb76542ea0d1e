"""Things that come in from outside: a person's message, and an event."""

import secrets
from collections.abc import Collection
from contextlib import suppress

from wakeline.access.programs import mask_for
from wakeline.common.errors import BadInput, StoreUnavailable, quoted
from wakeline.model.chats import MAX_MESSAGE, turn_job
from wakeline.model.slash_names import SlashCommand, command_name, is_command
from wakeline.model.targets import Target
from wakeline.operations.context import Context
from wakeline.operations.wakes import one_chat
from wakeline.schedules import EVENT_NAME

_MAX_PAYLOAD = 64_000


def _clean(context: Context, text: str, limit: int) -> str:
    text = mask_for(context.profile, context.store.connection.url).text(text.replace("\0", "")).strip()
    return text if len(text) <= limit else f"{text[:limit]}\n[cut]"


def receive_message(
    context: Context,
    chat: Target,
    message_id: str,
    sender: str,
    text: str,
    reply_to: str | None,
    *,
    watched: bool = False,
) -> str | None:
    """Returns the id of its turn. With no `reply_to` it was not meant for us, and is only transcribed."""
    text, settings = _clean(context, text, MAX_MESSAGE), context.profile.settings
    if not text:
        return None
    turn = None
    if reply_to:
        command = is_command(text, _plugin_commands(context, text, watched))
        turn = turn_job(str(chat), text, reply_to, settings.zone, context.store.now(), command=command)
    return context.store.chats.receive_message(
        context.profile.name, chat, message_id, _clean(context, sender, 100), text, turn
    )


def _plugin_commands(context: Context, text: str, watched: bool) -> Collection[str] | None:
    """A bridge loads no plugins, and leaves it to a worker. Whoever watches the turn needs the reply in that run."""
    if not context.profile.settings.plugins.active or command_name(text) in (None, *SlashCommand):
        return ()
    if not watched:
        return None
    from wakeline.plugins import load_plugins

    return load_plugins(context.profile).chat_commands


def pass_to_agent(context: Context, run_id: str) -> None:
    """Gives the agent a turn for a message that was taken for a command. Repeating the call is safe."""
    store, profile = context.store, context.profile.name
    if run := store.runs.get(profile, run_id):
        job, text = run.job, str(run.job.command)
        turn = turn_job(job.chat or "", text, job.deliver, job.zone, store.now())
        store.chats.receive_message(
            profile, one_chat(context, job.chat or ""), run_id, run.sender or "", text, turn
        )


def say(context: Context, chat: Target, text: str) -> str:
    """Take a turn in a chat as its user. The reply stays in the run and the transcript, and is sent nowhere."""
    from wakeline.runtime.broker import (
        Publisher,  # Celery takes longer to import than most commands take to run
    )

    run_id = receive_message(context, chat, secrets.token_hex(8), "", text, "local", watched=True)
    if run_id is None:
        raise BadInput("it is empty", "Say something.", field="message")
    with suppress(StoreUnavailable):
        Publisher(context.store).publish_once()
    return run_id


def raise_event(context: Context, name: str, payload: str, run_id: str | None = None) -> int:
    """Returns how many watchers heard it."""
    if not EVENT_NAME.fullmatch(name):
        raise BadInput(
            f"{quoted(name)} is not an event's name", "Use letters, digits and . _ : -", field="NAME"
        )
    first, *rest = _clean(context, payload, _MAX_PAYLOAD).split("\n")
    lines = [f"Event {name}{': ' * bool(first)}{first}", *rest]
    return context.store.watchers.raise_event(context.profile.name, name, lines, run_id)
