"""Lists, retries and drops the messages in the outbox: those that wait to be sent, and the dead ones."""

from wakeline.common.errors import NotFound, quoted
from wakeline.config.home import command_for
from wakeline.model.messages import Message
from wakeline.operations.context import Context


def list_messages(context: Context, limit: int) -> list[Message]:
    """Up to `limit` dead messages, newest first, and then up to `limit` waiting ones, in the order of sending."""
    outbox, profile = context.store.outbox, context.profile.name
    return [*outbox.dead(profile, limit), *outbox.waiting(profile, limit)]


def retry_message(context: Context, message_id: str) -> None:
    if not context.store.outbox.retry(context.profile.name, message_id):
        raise _missing(context, message_id)


def drop_message(context: Context, message_id: str) -> None:
    if not context.store.outbox.drop(context.profile.name, message_id):
        raise _missing(context, message_id)


def _missing(context: Context, message_id: str) -> NotFound:
    fix = f"It may have been sent. `{command_for(context.profile.name)} outbox list` shows the rest."
    return NotFound(f"there is no message {quoted(message_id)} in the outbox", fix)
