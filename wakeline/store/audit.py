"""Reads the auditor's facts, and keeps its memory."""

from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from typing import Any

from wakeline.audit.facts import HomeFacts, JobFacts
from wakeline.audit.memory import AuditMemory
from wakeline.model.chats import conversation_id
from wakeline.model.heartbeats import Service
from wakeline.model.jobs import load_job
from wakeline.model.messages import digest
from wakeline.model.targets import Target
from wakeline.store.connection import Connection, from_ms
from wakeline.store.jobs import stored_from
from wakeline.store.keys import key

# Few enough jobs for one script that no beat waits for it.
_STEP = 50
_MILLISECOND = timedelta(milliseconds=1)


class Audits:
    def __init__(self, connection: Connection) -> None:
        self._redis = connection

    def suspects(self, profile: str, grace: timedelta) -> list[str]:
        return list(self._redis.call("read_audit_suspects", profile=profile, grace=grace // _MILLISECOND))

    def job_facts(self, profile: str, ids: Sequence[str]) -> Iterator[JobFacts]:
        for start in range(0, len(ids), _STEP):
            for found in self._redis.call("read_audit_jobs", profile=profile, ids=ids[start : start + _STEP]):
                try:
                    yield _job_facts(profile, found)
                except (ValueError, KeyError):
                    yield JobFacts(id=found["id"], is_unreadable=True)

    def home_facts(self, profile: str, services: Sequence[Service]) -> HomeFacts:
        found = self._redis.call("read_audit_home", profile=profile)
        lists = {name: list(found[name]) for name in ("running", "messages", "unreported")}
        return HomeFacts.model_validate(found | lists | {"services": services})

    def begin(self, bridge: str, interval: timedelta) -> bool:
        """False if another bridge is auditing, or has done so within the interval."""
        return bool(self._redis.call("begin_audit", bridge=bridge, interval=interval // _MILLISECOND))

    def end(self, bridge: str, audited_at: datetime | None) -> None:
        """`audited_at` is when the audit began, or None if it has failed for a profile."""
        self._redis.call("end_audit", bridge=bridge, audited_at=audited_at)

    def audited_at(self) -> datetime | None:
        """When the last complete audit began. Until there is one, when the first did."""
        with self._redis.client() as client:
            moment = client.hget(key("audit"), "audited_at")
        return from_ms(moment) if moment else None

    def memory(self, profile: str) -> AuditMemory:
        with self._redis.client() as client:
            text = client.get(key("findings", profile))
        return AuditMemory.model_validate_json(text) if text else AuditMemory()

    def remember(self, profile: str, memory: AuditMemory, said: tuple[Target, str] | None = None) -> None:
        """`said` goes into that chat's transcript, so that the agent can be asked about it."""
        self._redis.call(
            "save_findings",
            profile=profile,
            memory=memory.model_dump_json(exclude_defaults=True),
            outages=[told.cause for told in memory.told if told.absent_since is None],
            line=said and _line(*said),
        )


def _line(target: Target, text: str) -> dict[str, str]:
    return {"talk": conversation_id(str(target)), "chat": digest(target.platform, target.chat), "text": text}


def _job_facts(profile: str, found: dict[str, Any]) -> JobFacts:
    fields = found.pop("job")
    facts = {**fields, **found, "holders": list(found["holders"]), "sources": list(found.get("sources", ()))}
    if "job" in fields:
        stored = stored_from(profile, fields)
        # The stored job is complete already, and validating it again would cost more than all the rest.
        return JobFacts.model_validate(facts | {"job": None}).model_copy(
            update={"job": stored.job, "stored": stored}
        )
    if found["is_listed"]:
        raise KeyError("job")
    job = load_job(found["job_of_run"]) if "job_of_run" in found else None
    return JobFacts.model_validate(facts).model_copy(update={"job": job})
