"""Takes in a person's chat message or an event, and stores it so that a turn or a watcher's job runs."""

import secrets
from collections.abc import Collection
from contextlib import suppress

from wakeline.access.programs import mask_for
from wakeline.common.errors import BadInput, StoreUnavailable, quoted
from wakeline.model.chats import MAX_MESSAGE, NO_REPLY, ReplyContext, turn_job
from wakeline.model.slash_names import SlashCommand, command_name, is_command
from wakeline.model.targets import Target
from wakeline.operations.context import Context
from wakeline.operations.wakes import one_chat
from wakeline.schedules import EVENT_NAME

_MAX_PAYLOAD = 64_000
_MAX_SENDER = 100


def _clean(context: Context, text: str, limit: int) -> str:
    """The text without NUL characters, with secrets masked, and cut to the limit."""
    mask = mask_for(context.profile, context.store.connection.url)
    text = mask.text(text.replace("\0", "")).strip()
    if len(text) > limit:
        return f"{text[:limit]}\n[cut]"
    return text


def receive_message(
    context: Context,
    chat: Target,
    message_id: str,
    sender: str,
    text: str,
    reply_to: str | None,
    *,
    watched: bool = False,
    reply_context: ReplyContext = NO_REPLY,
) -> str | None:
    """Stores a person's message, and returns the id of the run that will answer it.

    With no `reply_to`, the message was not meant for Wakeline, and only goes into the transcript.
    `watched` says that the caller will wait for that run and read the reply from it.
    """
    text, settings = _clean(context, text, MAX_MESSAGE), context.profile.settings
    if not text:
        return None
    turn = None
    if reply_to:
        command = is_command(text, _plugin_commands(context, text, watched))
        turn = turn_job(str(chat), text, reply_to, settings.zone, context.store.now(), command=command)
    name = _clean(context, sender, _MAX_SENDER)
    return context.store.chats.receive_message(
        context.profile.name, chat, message_id, name, text, turn, reply_context
    )


def _plugin_commands(context: Context, text: str, watched: bool) -> Collection[str] | None:
    """The names of the plugins' slash commands, as far as this text needs them. None leaves the question to a worker.

    A bridge loads no plugins, so a worker finds out, and starts a second run if the text is no command after all.
    A caller that watches the first run would miss that reply, so for such a caller the plugins are loaded here.
    """
    if not context.profile.settings.plugins.active or command_name(text) in (None, *SlashCommand):
        return ()
    if not watched:
        return None
    from wakeline.plugins import load_plugins

    return load_plugins(context.profile).chat_commands


def pass_to_agent(context: Context, run_id: str) -> None:
    """Gives the agent a turn for a message that looked like a slash command and is none. Repeating the call is safe."""
    store, profile = context.store, context.profile.name
    if run := store.runs.get(profile, run_id):
        job, text = run.job, str(run.job.command)
        turn = turn_job(job.chat or "", text, job.deliver, job.zone, store.now())
        chat, reply_context = (
            one_chat(context, job.chat or ""),
            ReplyContext(run.replies_to, run.thread_start),
        )
        store.chats.receive_message(profile, chat, run_id, run.sender or "", text, turn, reply_context)


def say(context: Context, chat: Target, text: str) -> str:
    """Writes in a chat as its user, and returns the turn's id. The reply is stored, but is not sent to the chat."""
    # Imported here, because Celery takes longer to import than most commands take to run.
    from wakeline.runtime.broker import Publisher

    run_id = receive_message(context, chat, secrets.token_hex(8), "", text, "local", watched=True)
    if run_id is None:
        raise BadInput("it is empty", "Say something.", field="message")
    with suppress(StoreUnavailable):
        Publisher(context.store).publish_once()
    return run_id


def check_event_name(name: str) -> None:
    if not EVENT_NAME.fullmatch(name):
        raise BadInput(
            f"{quoted(name)} is not an event's name", "Use letters, digits and . _ : -", field="NAME"
        )


def raise_event(context: Context, name: str, payload: str, run_id: str | None = None) -> int:
    """Makes the jobs that wait for this event due. Returns how many there are."""
    check_event_name(name)
    first, *rest = _clean(context, payload, _MAX_PAYLOAD).split("\n")
    heading = f"Event {name}"
    if first:
        heading += f": {first}"
    return context.store.watchers.raise_event(context.profile.name, name, [heading, *rest], run_id)
