"""Jobs in the store, and the step from a due slot to a run."""

import json
import secrets
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from typing import Any, get_args

from wakeline.audit.words import unreadable_fix
from wakeline.common.errors import UnreadableJob
from wakeline.model.catch_up import Firing, due_at, goes_on
from wakeline.model.chats import conversation_id
from wakeline.model.jobs import StoredJob, load_job
from wakeline.model.kinds import Pool
from wakeline.model.messages import Notice
from wakeline.store.connection import Connection, from_ms, to_ms
from wakeline.store.job_notices import notice_of
from wakeline.store.keys import broker_queue, key
from wakeline.store.policy import policy_of

_PAGE = 500


def new_run_id() -> str:
    return secrets.token_hex(8)


@dataclass(frozen=True)
class DueJobs:
    now: datetime
    jobs: list[StoredJob]
    unreadable: dict[str, str]  # profile/job -> why
    wake_at: datetime | None  # when the next job is due, or the next run is to be published
    crowd_at: datetime | None  # when the next job is due, if it is one of a crowd


@dataclass(frozen=True)
class JobFileState:
    home_id: str | None
    problems: list[str]


def stored_from(profile: str, fields: dict[str, Any]) -> StoredJob:
    times: dict[str, Any] = {
        name: from_ms(fields[name])
        for name in ("next_run_at", "last_run_at", "last_success_at", "warn_at", "fired_at", "spent_until")
        if name in fields
    }
    texts = {
        name: fields.get(name)
        for name in ("source", "entry", "paused_reason", "last_run_id", "last_status", "trouble")
    }
    counts = {name: int(fields.get(name, 0)) for name in ("revision", "fires", "failures", "streak")}
    rest: dict[str, Any] = {**times, **texts, **counts}
    if "last_took" in fields:
        rest["last_duration"] = int(fields["last_took"]) / 1000
    return StoredJob(profile, load_job(fields["job"]), fields["state"], from_ms(fields["created_at"]), **rest)


def _readable(profile: str, job_id: str, fields: dict[str, Any]) -> StoredJob:
    try:
        return stored_from(profile, fields)
    except (ValueError, KeyError) as error:
        raise UnreadableJob(f"job {job_id} cannot be read", unreadable_fix(profile, job_id)) from error


class Jobs:
    def __init__(self, connection: Connection) -> None:
        self._redis = connection

    def get(self, profile: str, job_id: str) -> StoredJob | None:
        (fields,) = self._redis.hashes([key("job", profile, job_id)])
        return _readable(profile, job_id, fields) if fields else None

    def get_many(self, profile: str, ids: Sequence[str]) -> list[StoredJob]:
        """Leaves out those that cannot be read, so that one of them spoils no list. The auditor reports them."""
        found = []
        for job_id, fields in zip(
            ids, self._redis.hashes([key("job", profile, each) for each in ids]), strict=True
        ):
            with suppress(UnreadableJob):
                found += [_readable(profile, job_id, fields)] if fields else []
        return found

    def all(self, profile: str) -> list[StoredJob]:
        with self._redis.client() as client:
            return self.get_many(profile, client.zrange(key("jobs", profile), 0, -1))

    def page(self, profile: str, after: float, limit: int) -> list[tuple[str, float]]:
        """Ids in the order of creation, each with the position that `after` takes. The first is after 0."""
        with self._redis.client() as client:
            return list(client.zrangebyscore(key("jobs", profile), f"({after}", "+inf", 0, limit, True))

    def ids(self, profile: str) -> set[str]:
        with self._redis.client() as client:
            return set(client.zrange(key("jobs", profile), 0, -1))

    def existing(self, profile: str, ids: Sequence[str]) -> set[str]:
        with self._redis.client() as client:
            places = client.zmscore(key("jobs", profile), ids) if ids else []
        return {job_id for job_id, place in zip(ids, places, strict=True) if place is not None}

    def definitions(self, profile: str) -> Iterator[str]:
        """Each job that no job file owns, with its state, in JSON. It is read in pages, and not parsed."""
        after: str | None = "0"
        while after:
            page = self._redis.call("read_definitions", profile=profile, after=after, limit=_PAGE)
            yield from page["entries"]
            after = page.get("after")

    def last_change(self) -> int:
        """A number that changes whenever a job of any profile is saved, fires or stops."""
        with self._redis.client() as client:
            return int(client.get(key("order")) or 0)

    def count(self, profile: str) -> int:
        with self._redis.client() as client:
            return int(client.zcard(key("jobs", profile)))

    def named(self, profile: str, name: str) -> list[StoredJob]:
        with self._redis.client() as client:
            return self.get_many(profile, sorted(client.smembers(key("named", profile, name))))

    def wakes(self, profile: str, chat: str) -> list[StoredJob]:
        with self._redis.client() as client:
            found = self.get_many(
                profile, sorted(client.smembers(key("wakes", profile, conversation_id(chat))))
            )
        return sorted(found, key=lambda stored: stored.created_at)

    def profiles(self) -> list[str]:
        with self._redis.client() as client:
            return sorted(client.smembers(key("profiles")))

    def save(self, stored: StoredJob) -> bool:
        """False if the job has changed since `stored.revision`; nothing is written then."""
        job = stored.job
        scheduled = stored.state == "scheduled"
        fields = {
            "job": job.stored(),
            "name": job.name,
            "policy": policy_of(job),
            "state": stored.state,
            "created_at": stored.created_at,
            "next_run_at": stored.next_run_at,
            "warn_at": stored.warn_at,
            "spent_until": stored.spent_until,
            "fires": stored.fires,
            "source": stored.source,
            "entry": stored.entry,
            "paused_reason": stored.paused_reason,
        }
        return bool(
            self._redis.call(
                "save_job",
                profile=stored.profile,
                id=job.id,
                revision=stored.revision,
                fields=fields,
                due_at=due_at(job, stored.next_run_at, stored.warn_at) if scheduled else None,
                on_boot=job.schedule.kind == "reboot",
            )
        )

    def remove(self, profile: str, job_id: str) -> bool:
        return bool(self._redis.call("remove_job", profile=profile, id=job_id))

    def has_unfinished_runs(self, profile: str, job_id: str) -> bool:
        with self._redis.client() as client:
            return bool(
                client.exists(key("overlap_locks", profile, job_id), key("wait_queue", profile, job_id))
            )

    def repair_runs(self, profile: str, job_id: str) -> None:
        """Free the job's overlap places that no run needs, and publish its queued runs again."""
        self._redis.call("repair_runs", profile=profile, job=job_id)

    def due(self, limit: int, at: datetime | None = None, offset: int = 0) -> DueJobs:
        """Those that are due now, or will be `at` a later moment."""
        answer = self._redis.call("read_due", limit=limit, at=at, offset=offset)
        jobs, unreadable = [], {}
        for reference, fields in answer["jobs"]:
            try:
                jobs.append(stored_from(reference.partition("/")[0], fields))
            except (ValueError, KeyError) as error:
                unreadable[reference] = repr(error)
        wake_at, crowd_at = (from_ms(answer[n]) if n in answer else None for n in ("wake_at", "crowd_at"))
        return DueJobs(from_ms(answer["now"]), jobs, unreadable, wake_at, crowd_at)

    def postpone(self, reference: str, until: datetime) -> None:
        """Let the beat pass over a job that it cannot read. The job keeps its slot."""
        with self._redis.client() as client:
            client.zadd(key("due"), {reference: to_ms(until)}, xx=True)

    def fire(self, firings: Sequence[Firing], skip_reason: str = "missed", *, quiet: bool = False) -> int:
        """Returns how many applied: another beat or an edit may have come first."""
        return int(
            self._redis.call("fire", firings=[_firing(f, quiet) for f in firings], skip_reason=skip_reason)
            or 0
        )

    def fire_boot(self, machine: str, boot: str, uptime: float, queues: Sequence[str]) -> list[str]:
        """Run the @reboot jobs that are older than this boot and have not seen it. Returns the run ids."""
        return list(
            self._redis.call(
                "fire_boot",
                machine=machine,
                boot=boot,
                uptime=round(uptime * 1000),
                queues={broker_queue(queue, slots): True for queue in queues for slots in get_args(Pool)},
                seed=new_run_id(),
            )
        )

    def owned_by_file(self, profile: str) -> list[StoredJob]:
        with self._redis.client() as client:
            return self.get_many(profile, sorted(client.smembers(key("file_jobs", profile))))

    def file_state(self, profile: str) -> JobFileState:
        (fields,) = self._redis.hashes([key("job_file", profile)])
        return JobFileState(fields.get("home_id"), json.loads(fields.get("problems", "[]")))

    def set_file_state(self, profile: str, state: JobFileState, notice: Notice | None) -> None:
        """The notice goes out only if the problems differ from the last ones."""
        self._redis.call(
            "set_file_state",
            profile=profile,
            home_id=state.home_id,
            problems=json.dumps(state.problems),
            notice=notice and notice.model_dump_json(exclude_defaults=True),
        )


def _firing(firing: Firing, quiet: bool) -> dict[str, Any]:
    stored, missed = firing.stored, firing.missed
    job = stored.job
    ends = firing.expired or not goes_on(job, firing.following)
    text = None if quiet else notice_of(firing)
    return {
        "profile": stored.profile,
        "id": job.id,
        "revision": stored.revision,
        "slots": [{"run": new_run_id(), "at": slot} for slot in firing.slots],
        "missed": missed and {"run": new_run_id(), **vars(missed)},
        "next_run_at": firing.following,
        "due_at": None
        if ends
        else due_at(job, firing.hold_until or firing.following, None if firing.warns else stored.warn_at),
        "warns": firing.warns,
        "cancels": firing.expired and job.traits.is_wake,
        "streak": firing.streak,
        "change": firing.change,
        "ends": ends,
        "notice": text and Notice(text=text, job=job).model_dump_json(exclude_defaults=True),
    }
