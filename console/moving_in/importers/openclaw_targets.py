"""Translates an OpenClaw job's `delivery` into one of Wakeline's targets."""

import re
from collections.abc import Sequence

from console.moving_in.importers.drafts import Draft
from console.moving_in.importers.values import fields_of, flag, text
from wakeline.common.errors import BadInput, quoted
from wakeline.model.entries import Entry
from wakeline.model.kinds import USER_KINDS

# `besteffort` needs no warning: here too, a send that fails never fails the run.
_KNOWN_FIELDS = ("mode", "channel", "to", "chatid", "threadid", "besteffort")
_SESSION = re.compile(r"agent:[^:]+:(\w+):(?:[^:]+:)??(direct|dm|group|channel):(.+)")


def target_of(fields: Entry, payload: Entry, draft: Draft, platforms: Sequence[str]) -> str:
    """The job's target. Older versions of OpenClaw have no `delivery`, and keep its fields in the payload."""
    delivery = fields_of(fields.get("delivery"))
    draft.warn_of_ignored(delivery, _KNOWN_FIELDS, "delivery.")
    is_wake = USER_KINDS[draft.entry["kind"]].is_wake
    mode = _mode(fields, payload, delivery)
    to = text(delivery.get("to") or delivery.get("chatid") or payload.get("to"))
    if mode == "webhook":
        return f"webhook:{to}"
    # In OpenClaw a wake speaks in its conversation, whatever its mode is.
    if mode in ("none", "silent") and not is_wake:
        return "local"

    channel = text(delivery.get("channel") or payload.get("channel") or payload.get("provider")).lower()
    if channel in ("", "last"):
        channel, to = _implied_chat(to, text(fields.get("sessionkey")), platforms)
    if not channel:
        return _home_channel_instead(draft, "in the chat that was used last")
    if is_wake and channel not in platforms:
        return _home_channel_instead(draft, f"on {channel}, which Wakeline does not have")
    return _join_target(channel, to, text(delivery.get("threadid")))


def _mode(fields: Entry, payload: Entry, delivery: Entry) -> str:
    delivers = flag(payload.get("deliver", "exec" not in fields), "payload.deliver")
    if "mode" not in delivery:
        return "announce" if delivers else "none"
    mode = text(delivery["mode"]).lower() or "none"
    if mode not in ("webhook", "announce", "deliver", "none", "silent"):
        raise BadInput(
            f"{quoted(mode)} is not a mode", "Use announce, webhook or none.", field="delivery.mode"
        )
    return mode


def _implied_chat(to: str, session_key: str, platforms: Sequence[str]) -> tuple[str, str]:
    """The channel and the chat of a job that names no channel. The channel is empty if it cannot be told."""
    if to:
        prefix, _, _ = to.lower().partition(":")
        if prefix in platforms:
            return prefix, to
        return "", to
    session = _SESSION.fullmatch(session_key)
    if not session:
        return "", ""
    channel, chat_type, chat = session.groups()
    if chat_type in ("direct", "dm"):
        return channel, f"user:{chat}"
    return channel, chat


def _home_channel_instead(draft: Draft, where_it_spoke: str) -> str:
    draft.warnings.append(
        f"delivery: it spoke {where_it_spoke}. Here it speaks in the home channel; "
        "`cron update --deliver` names another."
    )
    return "origin"


def _join_target(channel: str, to: str, thread: str) -> str:
    if not to:
        return channel
    parts = (channel, address_of(channel, to), thread)
    return ":".join(part for part in parts if part)


def address_of(channel: str, to: str) -> str:
    """Turns OpenClaw's address of a chat into ours, such as `group:-100:topic:7` into `-100:7`."""
    to = re.sub(rf"^(?:{re.escape(channel)}|tg):", "", to, flags=re.IGNORECASE)
    if channel == "discord":
        to = re.sub(r"^user:", "@", to)
    to = re.sub(r"^(?:user|channel|group|chat|room):", "", to)
    return re.sub(r":(?:topic|thread):", ":", to)
