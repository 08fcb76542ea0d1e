"""Finds the question that a person's message in a chat answers."""

from wakeline.model.chats import ReplyContext, TranscriptLine
from wakeline.model.runs import Question
from wakeline.operations.context import Context
from wakeline.operations.replies import answered_message


def question_replied_to(context: Context, chat: str, reply_context: ReplyContext) -> str | None:
    """The id of the question that the message replies to, whether or not that is still open."""
    sent = answered_message(context, chat, reply_context)
    return sent.question_id if sent else None


def open_in_chat(context: Context, chat: str) -> list[Question]:
    """The open questions that have arrived in this chat."""
    return _open_among(context, context.store.chats.transcript(context.profile.name, chat))


def question_answered_by(context: Context, chat: str, reply_context: ReplyContext) -> str | None:
    """The id of the question to which a message that is no command is the answer.

    That is the one that it replies to, or the open one in whose thread it is written. Otherwise it is an agent's own
    question, if that is the last thing said in the chat.
    """
    replied_to = question_replied_to(context, chat, reply_context)
    if reply_context.replies_to:
        return replied_to
    # Slack has no other kind of reply than a thread. Once its question is closed, the thread is a chat like any other.
    if replied_to and _open_with_ids(context, {replied_to}):
        return replied_to
    last_line = context.store.chats.transcript(context.profile.name, chat, last=1)
    return next((question.id for question in _open_among(context, last_line) if question.kind == "ask"), None)


def _open_among(context: Context, lines: list[TranscriptLine]) -> list[Question]:
    return _open_with_ids(context, {line.question_id for line in lines if line.question_id})


def _open_with_ids(context: Context, ids: set[str]) -> list[Question]:
    runs = context.store.runs.get_many(context.profile.name, list({each.partition(".")[0] for each in ids}))
    return [run.open_question for run in runs if run.open_question and run.open_question.id in ids]
