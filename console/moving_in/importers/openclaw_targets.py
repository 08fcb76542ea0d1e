"""Where an OpenClaw job spoke, as one of our targets."""

import re
from collections.abc import Sequence

from console.moving_in.importers.drafts import Draft
from console.moving_in.importers.values import flag, group, text
from wakeline.common.errors import BadInput, quoted
from wakeline.model.entries import Entry

# Our outbox retries a send, and a failed one never fails the run, which is what `besteffort` asks for.
_READ = ("mode", "channel", "to", "chatid", "threadid", "besteffort")
_SESSION = re.compile(r"agent:[^:]+:(\w+):(?:[^:]+:)??(direct|dm|group|channel):(.+)")


def target_of(fields: Entry, payload: Entry, draft: Draft, platforms: Sequence[str]) -> str:
    delivery, wake = group(fields.get("delivery")), draft.entry["kind"] == "wake"
    draft.not_honoured(delivery, _READ, "delivery.")
    # Before `delivery`, the payload said where to send.
    usual = "announce" if flag(payload.get("deliver", "exec" not in fields), "payload.deliver") else "none"
    mode = text(delivery.get("mode")).lower() or ("none" if "mode" in delivery else usual)
    to = text(delivery.get("to") or delivery.get("chatid") or payload.get("to"))
    if mode == "webhook":
        return f"webhook:{to}"
    if mode not in ("announce", "deliver", "none", "silent"):
        raise BadInput(
            f"{quoted(mode)} is not a mode", "Use announce, webhook or none.", field="delivery.mode"
        )
    # A wake spoke in its conversation, whatever its delivery said.
    if mode in ("none", "silent") and not wake:
        return "local"

    channel = text(delivery.get("channel") or payload.get("channel") or payload.get("provider")).lower()
    if channel in ("", "last"):
        prefix = to.partition(":")[0].lower()
        channel = prefix if prefix in platforms else ""
        if not to and (session := _SESSION.fullmatch(text(fields.get("sessionkey")))):
            channel, to = session[1], f"{'user:' * (session[2] in ('direct', 'dm'))}{session[3]}"
    if not channel or (wake and channel not in platforms):
        was = f"on {channel}, which Wakeline does not have" if channel else "in the chat that was used last"
        draft.warnings.append(
            f"delivery: it spoke {was}. Here it speaks in the home channel; `cron update --deliver` names another."
        )
        return "origin"
    return ":".join(filter(None, (channel, address_of(channel, to), to and text(delivery.get("threadid")))))


def address_of(channel: str, to: str) -> str:
    """A chat as we spell it."""
    to = re.sub(rf"^(?:{re.escape(channel)}|tg):", "", to, flags=re.IGNORECASE)
    if channel == "discord":
        to = re.sub(r"^user:", "@", to)
    to = re.sub(r"^(?:user|channel|group|chat|room):", "", to)
    return re.sub(r":(?:topic|thread):", ":", to)
