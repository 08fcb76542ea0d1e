"""Finds a chat's reminders: those that are to come, and the sent one that a person refers to.

A reminder is a message job. It belongs to a chat if it is sent there and nowhere else.
"""

from functools import cache

from wakeline.common.errors import BadInput, NotFound, quoted
from wakeline.model.chats import ReplyContext
from wakeline.model.jobs import Origin, StoredJob
from wakeline.model.runs import Run
from wakeline.operations import jobs
from wakeline.operations.context import Context
from wakeline.operations.wakes import MIN_ID_PREFIX


def list_reminders(context: Context, chat: str) -> list[StoredJob]:
    """The chat's reminders that are not over, soonest first."""

    @cache
    def leads_here(deliver: str, origin: Origin | None) -> bool:
        try:
            targets = context.routes.resolve_all(deliver, origin)
            return [str(context.routes.heard_as(target)) for target in targets] == [chat]
        except BadInput:  # its platform is not set up, so it is not this chat's
            return False

    messages = [
        each for each in jobs.list_jobs(context) if each.job.traits.sends_fixed_text and not each.is_over
    ]
    found = [each for each in messages if leads_here(each.job.deliver, each.job.origin)]
    return sorted(found, key=lambda each: (each.next_run_at is None, each.next_run_at or each.created_at))


def find_reminder(context: Context, reference: str, chat: str) -> StoredJob:
    """The chat's reminder with this id. The start of an id will do too."""
    listed = list_reminders(context, chat)
    found = [stored for stored in listed if stored.job.id == reference]
    if not found and len(reference) >= MIN_ID_PREFIX:
        found = [stored for stored in listed if stored.job.id.startswith(reference)]
    if len(found) > 1:
        raise BadInput(f"{quoted(reference)} fits {len(found)} reminders", "Use a whole id.")
    if not found:
        raise NotFound(
            f"there is no reminder {quoted(reference)} in this chat", "/remind list shows the ids."
        )
    return found[0]


def reminder_meant(context: Context, chat: str, reply_context: ReplyContext) -> Run:
    """The run of the sent reminder that a message in this chat refers to.

    That is the one that it replies to. If it is no reply, it is the chat's last, or else the one that began its thread.
    """
    profile = context.profile.name
    if reply_context.replies_to:
        run_id = _reminder_run_id(context, chat, reply_context.replies_to)
        if run_id is None:
            raise NotFound(
                "the message that you replied to is no reminder, or is too old",
                "Reply to a reminder, or write the command without replying to get the last one.",
            )
    else:
        run_id = context.store.chats.last_reminder(profile, chat)
        if run_id is None and reply_context.thread_start:
            run_id = _reminder_run_id(context, chat, reply_context.thread_start)
        if run_id is None:
            raise NotFound("no reminder has been sent in this chat or thread", "Set one with /remind.")
    run = context.store.runs.get(profile, run_id)
    if run is None:
        raise NotFound(
            "that reminder is too old, and its text is no longer kept", "Set a new one with /remind."
        )
    return run


def _reminder_run_id(context: Context, chat: str, platform_id: str) -> str | None:
    platform, _, _ = chat.partition(":")
    sent = context.store.chats.sent_message(context.profile.name, platform, platform_id)
    if sent is None:
        return None
    if sent.is_reminder:
        return sent.run_id
    if len(sent.reminder_ids) > 1:
        raise BadInput(
            "that digest has several reminders",
            "Name one with --id and its id, or write the command without replying to get the last one.",
        )
    return next(iter(sent.reminder_ids), None)
