"""Finds which of Wakeline's messages a person has replied to, and the job and the run behind it."""

from wakeline.model.chats import ReplyContext, SentMessage
from wakeline.operations.context import Context


def answered_message(context: Context, chat: str, reply_context: ReplyContext) -> SentMessage | None:
    """The message of ours that a person's message in this chat answers, with its job and run.

    That is the one that it replies to or, if it is no reply, the one that began its thread. None if somebody else
    wrote that message, or if it is no longer remembered.
    """
    platform_id = reply_context.replies_to or reply_context.thread_start
    if platform_id is None:
        return None
    platform, _, _ = chat.partition(":")
    return context.store.chats.sent_message(context.profile.name, platform, platform_id)
