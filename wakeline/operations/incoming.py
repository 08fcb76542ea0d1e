"""Takes in a person's chat message or an event, and stores it so that a turn or a watcher's job runs."""

import re
import secrets
from collections.abc import Collection, Iterable
from contextlib import suppress

from wakeline.access.programs import mask_for
from wakeline.common.errors import BadInput, StoreUnavailable, quoted
from wakeline.model.chats import EDITED, MAX_MESSAGE, NO_REPLY, ReplyContext, turn_job
from wakeline.model.files import UNKNOWN_TYPE, media_type, safe_name, unused_name
from wakeline.model.message_extras import NO_EXTRAS, ChatFile, MessageExtras
from wakeline.model.slash_names import SlashCommand, command_name, is_command
from wakeline.model.targets import Target
from wakeline.operations.chat_questions import question_answered_by
from wakeline.operations.context import Context
from wakeline.operations.wakes import one_chat
from wakeline.schedules import EVENT_NAME

_MAX_PAYLOAD = 64_000
_MAX_SENDER = 100
_MEDIA_TYPE = re.compile(r"[\w.+-]{1,100}/[\w.+-]{1,100}", re.ASCII)
_NO_TEXT = "[no text]"
_EMPTY = "I found nothing to read in that message. Send text, a photo, a document or a voice note."
_NO_FILES = "A command cannot take a file, so nothing was done. Send the command again by itself."
_NO_EDITS = (
    "I do not act on an edit, so that nothing is done twice. To have it answered, send it as a new message."
)


def _clean(context: Context, text: str, limit: int) -> str:
    """The text without NUL characters or halves of characters, with secrets masked, and cut to the limit."""
    mask = mask_for(context.profile, context.store.connection.url)
    text = mask.text(text.replace("\0", "").encode(errors="replace").decode()).strip()
    if len(text) > limit:
        return f"{text[:limit]}\n[cut]"
    return text


def _clean_files(context: Context, files: Iterable[ChatFile]) -> tuple[ChatFile, ...]:
    """The files with names that are safe and differ, and with plain media types. A sender can choose both."""
    cleaned: dict[str, ChatFile] = {}
    for file in files:
        name = unused_name(safe_name(_clean(context, file.name, MAX_MESSAGE)), set(cleaned))
        type = file.type.partition(";")[0].strip().lower()
        if type == UNKNOWN_TYPE or not _MEDIA_TYPE.fullmatch(type):
            type = media_type(name)
        cleaned[name] = file.model_copy(update={"name": name, "type": type})
    return tuple(cleaned.values())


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
    extras: MessageExtras = NO_EXTRAS,
    is_edit: bool = False,
) -> str | None:
    """Stores a person's message, and returns the id of the run that will answer it.

    With no `reply_to`, the message was not meant for Wakeline, and only goes into the transcript.
    `watched` says that the caller will wait for that run and read the reply from it.
    """
    text = _clean(context, text, MAX_MESSAGE)
    extras = MessageExtras(
        files=_clean_files(context, extras.files),
        quote=_clean(context, extras.quote, MAX_MESSAGE),
        problem=extras.problem,
        was_cut=len(text) > MAX_MESSAGE,
    )
    text = " ".join([text, *(file.label for file in extras.files if not file.is_quoted)]).strip()
    if not text:
        if watched or not reply_to:
            return None
        text = _NO_TEXT
        if extras == NO_EXTRAS:
            extras = MessageExtras(problem=_EMPTY)
    if is_edit:
        extras = MessageExtras(problem=_NO_EDITS)
    turn = None
    if reply_to:
        command = _is_command(context, text, extras, watched)
        task = f"{EDITED} {text}" if is_edit else text
        if not (command or extras.problem or _has_own_files(extras)):
            question_id = question_answered_by(context, str(chat), reply_context)
            if question_id:
                command, task = True, f"/answer {question_id} {text}"
        if command and _has_own_files(extras):
            command, extras = False, MessageExtras(problem=_NO_FILES)
        if command or extras.problem:  # nothing would read the files, so they are not downloaded
            extras = extras.model_copy(update={"files": ()})
        zone = context.profile.settings.zone
        turn = turn_job(str(chat), task, reply_to, zone, context.store.now(), command=command)
    name = _clean(context, sender, _MAX_SENDER)
    return context.store.chats.receive_message(
        context.profile.name, chat, message_id, name, text, turn, reply_context, extras, is_edit=is_edit
    )


def _has_own_files(extras: MessageExtras) -> bool:
    return any(not file.is_quoted for file in extras.files)


def _is_command(context: Context, text: str, extras: MessageExtras, watched: bool) -> bool:
    if extras.problem:
        return False
    # With files it must be known now, since they are downloaded only for the agent. So plugins' commands take none.
    if _has_own_files(extras):
        return is_command(text, ())
    return is_command(text, _plugin_commands(context, text, watched))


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
        store.chats.receive_message(
            profile, chat, run_id, run.sender or "", text, turn, reply_context, run.extras
        )


def say(context: Context, chat: Target, text: str) -> str:
    """Writes in a chat as its user, and returns the turn's id. The reply is stored, but is not sent to the chat."""
    run_id = receive_message(context, chat, secrets.token_hex(8), "", text, "local", watched=True)
    if run_id is None:
        raise BadInput("it is empty", "Say something.", field="message")
    with suppress(StoreUnavailable):
        context.store.queues.publish()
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
