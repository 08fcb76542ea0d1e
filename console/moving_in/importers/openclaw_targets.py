"""Translates where an OpenClaw job sends its results and its failures into Wakeline's targets."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from console.moving_in.importers.drafts import Draft
from console.moving_in.importers.values import fields_of, flag, number, text
from wakeline.common.errors import BadInput, quoted
from wakeline.common.fields import field_name
from wakeline.model.entries import Entry

# `besteffort` needs no warning: here too, a send that fails never fails the run.
_ROUTE_FIELDS = ("mode", "channel", "to", "chatid", "threadid", "accountid")
_KNOWN_FIELDS = (*_ROUTE_FIELDS, "besteffort", "target", "directpolicy", "failuredestination")
_NAME_A_CHAT = "Name its chat with `cron update JOB --deliver TARGET`."
_SESSION = re.compile(r"agent:[^:]+:(\w+):(?:[^:]+:)??(direct|dm|group|channel):(.+)")


@dataclass(frozen=True)
class OpenClawTargets:
    platforms: Sequence[str]
    # Only a migration knows the fields below, since they come from the home's settings.
    default: Entry = field(default_factory=dict)  # `cron.delivery`, for jobs that name no chat
    failure_alert: Entry = field(default_factory=dict)  # `cron.failureAlert`
    owner: str = ""  # the target of the owner's private chat
    accounts: dict[str, str] = field(default_factory=dict)  # for each channel, the bot that this profile gets
    lacks_home_channel: bool = False  # it has chats, but none of them is known to be the one used last

    def fill(self, fields: Entry, payload: Entry, draft: Draft, *, always_speaks: bool) -> None:
        """Older versions of OpenClaw have no `delivery`, and keep its fields in the payload.

        A system event `always_speaks` in its conversation, whatever its mode is.
        """
        delivery = fields_of(fields.get("delivery"))
        draft.hold_for_unknown(delivery, _KNOWN_FIELDS, "delivery.")
        mode = _mode(fields, payload, delivery)
        route = {
            "channel": payload.get("channel") or payload.get("provider"),
            "to": payload.get("to"),
        } | delivery
        if mode in ("none", "silent") and not always_speaks:
            draft.entry["deliver"] = "local"
        else:
            if mode in ("announce", "deliver") and not _names_chat(route) and not always_speaks:
                route |= self.default
            draft.entry["deliver"] = self._target(
                route | {"mode": mode}, text(fields.get("sessionkey")), draft
            )
            if text(delivery.get("directpolicy")) not in ("", "allow"):
                draft.hold(
                    "delivery.directPolicy: it was kept out of private chats. Check where it is sent now."
                )
        self._fill_alerts(fields.get("failurealert"), fields_of(delivery.get("failuredestination")), draft)

    def _fill_alerts(self, given: object, destination: Entry, draft: Draft) -> None:
        if given is False or given == "false":
            draft.warnings.append("failureAlert: Wakeline hides no failure, so they are reported.")
            return
        own = fields_of(given)
        route = next((each for each in (own, destination, self.failure_alert) if _names_chat(each)), None)
        if route:
            draft.entry["alert_to"] = self._target(route, "", draft)
        after = (self.failure_alert | own).get("after")
        if after:
            draft.entry["alert_after"] = int(number(after, "failureAlert.after"))

    def _target(self, route: Entry, session_key: str, draft: Draft) -> str:
        to = text(route.get("to") or route.get("chatid"))
        if route.get("mode") == "webhook":
            return f"webhook:{to}"
        channel = text(route.get("channel")).lower()
        if text(route.get("target")):
            return self._owner(text(route["target"]), channel, draft)
        if channel in ("", "last"):
            channel, to = _implied_chat(to, session_key, self.platforms)
        if not channel:
            return self._last_chat(to, draft)
        account = field_name(text(route.get("accountid")))
        if account and account != (self.accounts.get(channel) or "default"):
            draft.hold(
                f"delivery.accountId: it spoke through another {channel[:60]} bot than this profile's."
            )
        if draft.entry["kind"] == "wake" and channel not in self.platforms:
            draft.hold(f"delivery: it spoke on {channel[:60]}, which Wakeline does not have. {_NAME_A_CHAT}")
            return "origin"
        return _join_target(channel, to, text(route.get("threadid")))

    def _owner(self, target: str, channel: str, draft: Draft) -> str:
        on_its_channel = channel in ("", "last") or self.owner.startswith(f"{channel}:")
        if target == "owner" and self.owner and on_its_channel:
            return self.owner
        draft.hold(f"delivery.target: it spoke to {quoted(target)}, whose chat is not known. {_NAME_A_CHAT}")
        return "local"

    def _last_chat(self, to: str, draft: Draft) -> str:
        if to:
            draft.hold(f"delivery: it names a chat, but not that chat's channel. {_NAME_A_CHAT}")
        elif self.lacks_home_channel:
            draft.hold(
                f"delivery: it spoke in the chat that was used last, which is not known. {_NAME_A_CHAT}"
            )
        else:
            draft.warnings.append(
                "delivery: it spoke in the chat that was used last. Here it speaks in the home channel; "
                "`cron update JOB --deliver TARGET` names another."
            )
        return "origin"


def _names_chat(route: Entry) -> bool:
    has_channel = text(route.get("channel")).lower() not in ("", "last")
    return has_channel or any(route.get(name) for name in ("to", "chatid", "threadid", "accountid", "target"))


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
