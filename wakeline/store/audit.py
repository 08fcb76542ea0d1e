"""Reads the facts that the auditor judges, and stores what it remembers between audits."""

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
from wakeline.store.chat_names import ChatNames
from wakeline.store.connection import Connection, optional_time
from wakeline.store.jobs import stored_from
from wakeline.store.keys import key

# How many jobs one script reads. With more, Redis would keep the beat waiting.
_STEP = 50
_MILLISECOND = timedelta(milliseconds=1)


class Audits:
    def __init__(self, connection: Connection) -> None:
        self._redis = connection

    def suspects(self, profile: str, grace: timedelta) -> list[str]:
        """The ids of the jobs that the indexes show to be late or waiting."""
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
        lists = {name: list(found[name]) for name in ("running", "messages", "unreported", "listening_gaps")}
        return HomeFacts.model_validate(found | lists | {"services": services})

    def begin(self, bridge: str, interval: timedelta) -> bool:
        """Returns whether this bridge is to audit now: no other is auditing, or has done so within the interval."""
        return bool(self._redis.call("begin_audit", bridge=bridge, interval=interval // _MILLISECOND))

    def end(self, bridge: str, audited_at: datetime | None) -> None:
        """Ends this bridge's audit. `audited_at` is when it began, or None if it has failed for a profile."""
        self._redis.call("end_audit", bridge=bridge, audited_at=audited_at)

    def audited_at(self) -> datetime | None:
        """When the last complete audit began. If none has been complete yet, when the first one began."""
        with self._redis.client() as client:
            return optional_time(client.hget(key("audit"), "audited_at"))

    def memory(self, profile: str) -> AuditMemory:
        with self._redis.client() as client:
            text = client.get(key("findings", profile))
        return AuditMemory.model_validate_json(text) if text else AuditMemory()

    def remember(self, profile: str, memory: AuditMemory, said: tuple[Target, str] | None = None) -> None:
        """Stores the memory. `said` is a chat and the report that it was just sent.

        The report goes into that chat's transcript, so that the agent can be asked about it.
        """
        if said:
            said = ChatNames(self._redis).heard_as(profile, said[0]), said[1]
        self._redis.call(
            "save_findings",
            profile=profile,
            memory=memory.model_dump_json(exclude_defaults=True),
            outages=[told.cause for told in memory.told if told.absent_since is None],
            report=_report(*said) if said else None,
        )


def _report(target: Target, text: str) -> dict[str, str]:
    return {
        "conversation": conversation_id(str(target)),
        "chat": digest(target.platform, target.chat),
        "text": text,
    }


def _job_facts(profile: str, found: dict[str, Any]) -> JobFacts:
    """Builds a job's facts from the script's answer. Raises ValueError or KeyError if the job cannot be read."""
    fields = found.pop("job")
    facts = {**fields, **found, "holders": list(found["holders"]), "sources": list(found.get("sources", ()))}
    facts["lock_holders"] = list(found.get("lock_holders", ()))
    if "job" in fields:
        stored = stored_from(profile, fields)
        # The job has just been loaded. Validating it again with the facts would cost more than all the rest.
        return JobFacts.model_validate(facts | {"job": None}).model_copy(
            update={"job": stored.job, "stored": stored}
        )
    if found["is_listed"]:  # the index has the job, but its definition is gone
        raise KeyError("job")
    job = None
    if "job_of_run" in found:
        job = load_job(found["job_of_run"])
    return JobFacts.model_validate(facts).model_copy(update={"job": job})
