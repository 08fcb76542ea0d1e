"""Reads the stream of finished runs and notices for the bridge, and stores what the bridge decides about them."""

import json
import logging
from collections.abc import Sequence
from typing import Any

from wakeline.config.home import command_for
from wakeline.model.messages import Decision, DedupChange, DedupRecord, Event, Notice, Outgoing, digest
from wakeline.model.targets import Target, shown_target
from wakeline.store.chats import transcript_entry
from wakeline.store.connection import Connection
from wakeline.store.keys import key
from wakeline.store.runs import run_from

log = logging.getLogger(__name__)


def notice_json(notice: Notice | None) -> str | None:
    """A notice as the scripts take it."""
    if notice is None:
        return None
    return notice.model_dump_json(exclude_defaults=True)


class Events:
    def __init__(self, connection: Connection) -> None:
        self._redis = connection

    def head(self, limit: int) -> list[Event]:
        """The oldest undecided events. Every bridge sees the same; the first to commit them wins."""
        with self._redis.client() as client:
            entries = client.xrange(key("events"), count=limit)
        runs = self._redis.hashes(
            [key("run", entry["profile"], entry.get("run", "")) for _, entry in entries]
        )
        return [_event(event_id, entry, run) for (event_id, entry), run in zip(entries, runs, strict=True)]

    def count(self) -> int:
        with self._redis.client() as client:
            return int(client.xlen(key("events")))

    def dedup_records(self, profile: str, names: Sequence[str]) -> dict[str, DedupRecord]:
        """Those of the named dedup records that exist."""
        if not names:
            return {}
        with self._redis.client() as client:
            values = client.mget([key("dedup_record", profile, name) for name in names])
        return {
            name: DedupRecord.model_validate_json(value)
            for name, value in zip(names, values, strict=True)
            if value
        }

    def commit(self, decisions: Sequence[Decision]) -> bool:
        """Stores the decisions and removes their events. Returns False, and writes nothing, if another bridge has."""
        return bool(self._redis.call("commit_decisions", decisions=[_decision(d) for d in decisions]))

    def announce(self, profile: str, notice: Notice) -> None:
        self._redis.call("announce", profile=profile, notice=notice_json(notice))

    def unrecorded(self) -> list[tuple[str, str]]:
        """The profile and id of each run whose Markdown record could not be written."""
        with self._redis.client() as client:
            return [tuple(member.split("/")) for member in client.smembers(key("unrecorded"))]

    def set_recorded(self, profile: str, run_id: str, recorded: bool) -> None:
        reference = f"{profile}/{run_id}"
        with self._redis.client() as client:
            if recorded:
                client.srem(key("unrecorded"), reference)
            else:
                client.sadd(key("unrecorded"), reference)


def _event(event_id: str, entry: dict[str, str], run: dict[str, str]) -> Event:
    profile = entry["profile"]
    try:
        if "notice" in entry:
            return Event(id=event_id, profile=profile, notice=Notice.model_validate_json(entry["notice"]))
        if "overflow" in entry:
            return Event(id=event_id, profile=profile, notice=_overflow_notice(profile, entry["overflow"]))
        # If the status differs, a lost run's late result has come meanwhile, and has a later event of its own.
        if run.get("status") == entry["status"]:
            found = run_from(profile, entry["run"], run)
            return Event(id=event_id, profile=profile, run=found, second_look="second_look" in entry)
    except Exception:  # one event must not stop all delivery
        log.exception("Event %s cannot be read.", event_id)
        what = f"run {entry['run']}" if "run" in entry else "a notice"
        text = (
            f"The bridge cannot read {what}. Its log has the cause; check that all services are one version."
        )
        return Event(id=event_id, profile=profile, notice=Notice(text=text, topic="unreadable"))
    return Event(id=event_id, profile=profile)


def _overflow_notice(profile: str, target_json: str) -> Notice:
    target = Target(**json.loads(target_json))
    text = (
        f"Too many messages wait for {shown_target(str(target))}, so the oldest are being given up.\n"
        f"To see them: {command_for(profile)} outbox list"
    )
    return Notice(text=text, topic=f"overflow:{digest(target)}", fallback=target)


def _decision(decision: Decision) -> dict[str, Any]:
    event = decision.event
    entries = [transcript_entry(content) for content in decision.local]
    fields = {
        "event": event.id,
        "profile": event.profile,
        "look_again_at": decision.look_again_at,
        "notices": [notice_json(notice) for notice in decision.notices],
        "deliveries": [vars(delivery) for delivery in decision.deliveries],
        "messages": [_outgoing(message) for message in decision.messages],
        "quiet_jobs": [
            {"target": digest(quiet.target), "job": quiet.job_id, "digest_at": quiet.digest_at}
            for quiet in decision.quiet_jobs
        ],
        "transcript_entries": [entry for entry in entries if entry],
        "dedup_changes": [_dedup_change(change) for change in decision.marks],
    }
    if event.run:
        fields |= {"run": event.run.id, "status": event.run.status, "job": event.run.job_id}
    if decision.would_send is not None:
        fields["would_send"] = json.dumps([each.model_dump(mode="json") for each in decision.would_send])
    return fields


def _dedup_change(change: DedupChange) -> dict[str, Any]:
    fields: dict[str, Any] = {"name": change.name, "keep_for": round(change.keep_for * 1000)}
    if change.mark:
        fields["value"] = change.mark.model_dump_json(exclude_none=True)
        fields["message"] = change.mark.message
    return fields


def _outgoing(message: Outgoing) -> dict[str, Any]:
    content, target = message.content, message.spellings[0]
    # A chat's threads share its rate limit, so they share its line.
    chat, *earlier_chats = [digest(spelling.platform, spelling.chat) for spelling in message.spellings]
    for_digest = None
    if message.digest:
        for_digest = {"digest_target": digest(target), **vars(message.digest)}
    return {
        "id": content.id,
        "content": content.model_dump_json(exclude_none=True),
        "chat": chat,
        "earlier_chats": earlier_chats,
        "digest": for_digest,
        "target": digest(target, message.hold_until),
        "member": content.model_dump(include={"job_id", "run_id", "status", "summary"}),
        "group": content.group if message.group_window else None,
        "group_window": round(message.group_window * 1000),
        "hold_until": message.hold_until,
    }
