"""Reads and saves jobs, and fires them: the step from a due slot to a run."""

import json
import secrets
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any, get_args

from pydantic import BaseModel

from wakeline.audit.words import unreadable_fix
from wakeline.common.errors import UnreadableJob
from wakeline.model.catch_up import Firing, due_at, stays_scheduled
from wakeline.model.chats import conversation_id
from wakeline.model.job_changes import BY_WAKELINE, LABELS_OF, ChangeNote
from wakeline.model.jobs import Job, Pause, StoredJob, cycle_error, load_job
from wakeline.model.kinds import Pool
from wakeline.model.messages import Notice
from wakeline.store.connection import Connection, from_ms, optional_time, to_ms
from wakeline.store.events import notice_json
from wakeline.store.job_notices import notice_of
from wakeline.store.keys import broker_queue, key
from wakeline.store.policy import policy_of

_PAGE = 500
_TIMES = (
    "next_run_at",
    "last_run_at",
    "last_success_at",
    "warn_at",
    "fired_at",
    "spent_until",
    "passed_until",
    "scheduled_since",
)

PreparedFiring = dict[str, Any]


def new_run_id() -> str:
    return secrets.token_hex(8)


@dataclass(frozen=True)
class DueJobs:
    now: datetime
    jobs: list[StoredJob]
    unreadable: dict[str, str]  # profile/job -> why
    wake_at: datetime | None  # when the next job or question is due, or the next run is to be published
    # When the next job is due, but only if so many jobs share that slot that the beat plans ahead.
    crowd_at: datetime | None
    questions: list[str]  # profile/run of each open question that is to be sent, or has expired


@dataclass(frozen=True)
class JobFileState:
    home_id: str | None  # the home that last applied the profile's job files
    problems: list[str]


class JobExtras(BaseModel):
    """What a snapshot keeps of a job, and an export does not."""

    entry: str | None = None  # its entry in the file that was last imported or applied, in JSON
    applied_from: str | None = None
    muted_until: datetime | None = None
    hook_token: str | None = None  # the secret in its URL


def stored_from(profile: str, fields: dict[str, Any]) -> StoredJob:
    """Builds a job from the fields of its hash. Raises ValueError or KeyError if it cannot be read."""
    times: dict[str, Any] = {name: from_ms(fields[name]) for name in _TIMES if name in fields}
    texts = {
        name: fields.get(name)
        for name in (
            "source",
            "entry",
            "applied_from",
            "paused_reason",
            "last_run_id",
            "last_status",
            "trouble",
        )
    }
    counts = {name: int(fields.get(name, 0)) for name in ("revision", "fires", "failures", "streak")}
    rest: dict[str, Any] = {**times, **texts, **counts}
    if "pause" in fields:
        rest["pause"] = Pause.model_validate_json(fields["pause"])
    # A mute that is over stays in the hash. The bridge goes by Redis's clock, and this only keeps it from being shown.
    if "muted_until" in fields and from_ms(fields["muted_until"]) > datetime.now(UTC):
        rest["muted_until"] = from_ms(fields["muted_until"])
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
        """Reads the jobs with these ids.

        A job that cannot be read is left out, so that it does not spoil the whole list. The auditor reports it.
        """
        hashes = self._redis.hashes([key("job", profile, job_id) for job_id in ids])
        found = []
        for job_id, fields in zip(ids, hashes, strict=True):
            if fields:
                with suppress(UnreadableJob):
                    found.append(_readable(profile, job_id, fields))
        return found

    def all(self, profile: str) -> list[StoredJob]:
        with self._redis.client() as client:
            return self.get_many(profile, client.zrange(key("jobs", profile), 0, -1))

    def page(self, profile: str, after: float, limit: int) -> list[tuple[str, float]]:
        """Job ids in the order of creation, each with its position. `after` is the last position seen, or 0."""
        with self._redis.client() as client:
            index = key("jobs", profile)
            return list(client.zrangebyscore(index, f"({after}", "+inf", start=0, num=limit, withscores=True))

    def ids(self, profile: str) -> set[str]:
        with self._redis.client() as client:
            return set(client.zrange(key("jobs", profile), 0, -1))

    def existing(self, profile: str, ids: Sequence[str]) -> set[str]:
        """Those of the ids that belong to a job."""
        if not ids:
            return set()
        with self._redis.client() as client:
            scores = client.zmscore(key("jobs", profile), ids)
        return {job_id for job_id, score in zip(ids, scores, strict=True) if score is not None}

    def definitions(self, profile: str) -> Iterator[str]:
        """Each job that no job file owns, with its state, in JSON. It is read in pages, and not parsed."""
        after: str | None = "0"
        while after:
            page = self._redis.call("read_definitions", profile=profile, after=after, limit=_PAGE)
            yield from page["entries"]
            after = page.get("after")

    def last_change(self) -> int:
        """A number that changes whenever a job of any profile is saved, fires, stops, is muted or gets a URL."""
        with self._redis.client() as client:
            return int(client.get(key("order")) or 0)

    def count(self, profile: str) -> int:
        with self._redis.client() as client:
            return int(client.zcard(key("jobs", profile)))

    def named(self, profile: str, name: str) -> list[StoredJob]:
        with self._redis.client() as client:
            return self.get_many(profile, sorted(client.smembers(key("named", profile, name))))

    def later(self, profile: str, job_id: str) -> list[StoredJob]:
        """The jobs that name this one in their `after`."""
        with self._redis.client() as client:
            return self.get_many(profile, sorted(client.smembers(key("later_jobs", profile, job_id))))

    def succeeded_links(self, profile: str, job: Job) -> set[str]:
        """The ids in the job's `after` that have succeeded since it last fired."""
        with self._redis.client() as client:
            runs = client.hmget(key("job", profile, job.id), [f"link:{each}" for each in job.earlier_jobs])
        return {each for each, run in zip(job.earlier_jobs, runs, strict=True) if run not in (None, "failed")}

    def wakes(self, profile: str, chat: str) -> list[StoredJob]:
        """A chat's wakes, oldest first."""
        with self._redis.client() as client:
            found = self.get_many(
                profile, sorted(client.smembers(key("wakes", profile, conversation_id(chat))))
            )
        return sorted(found, key=lambda stored: stored.created_at)

    def profiles(self) -> list[str]:
        with self._redis.client() as client:
            return sorted(client.smembers(key("profiles")))

    def save(self, stored: StoredJob, note: ChangeNote = BY_WAKELINE) -> bool:
        """Creates or replaces the job, and keeps the change.

        Returns False, and writes nothing, if the job has changed since it was read. Raises BadInput if its
        `after` would close a cycle.
        """
        answer = self._redis.call("save_job", **self._save_args(stored, note))
        if isinstance(answer, dict):
            raise cycle_error(answer["cycle"])
        return bool(answer)

    def apply(
        self, profile: str, name: str, saves: Sequence[StoredJob], removals: Sequence[str], note: ChangeNote
    ) -> set[str]:
        """Saves jobs, and removes others that the file `name` has made, in one step.

        Returns the ids of those that have changed since they were read. If there are any, nothing is written.
        """
        answer = self._redis.call(
            "apply_jobs",
            profile=profile,
            applied_from=name,
            saves=[self._save_args(stored, note) for stored in saves],
            removals=[{"profile": profile, "id": each, "change": _change_args(note)} for each in removals],
        )
        if "cycle" in answer:
            raise cycle_error(answer["cycle"])
        return set(answer["stale"])

    @staticmethod
    def _save_args(stored: StoredJob, note: ChangeNote) -> dict[str, Any]:
        job = stored.job
        look_at = stored.paused_until
        if stored.state == "scheduled":
            look_at = due_at(job, stored.next_run_at, stored.warn_at)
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
            "applied_from": stored.applied_from,
            "paused_reason": stored.paused_reason,
            "pause": stored.pause.model_dump_json(exclude_defaults=True) if stored.pause else None,
            "passed_until": stored.passed_until,
        }
        return {
            "profile": stored.profile,
            "id": job.id,
            "revision": stored.revision,
            "fields": fields,
            "chat": job.chat,
            "due_at": look_at,
            "on_boot": job.schedule.kind == "reboot",
            "change": _change_args(note),
        }

    def remove(self, profile: str, job_id: str, note: ChangeNote = BY_WAKELINE) -> bool:
        return bool(self._redis.call("remove_job", profile=profile, id=job_id, change=_change_args(note)))

    def mute(self, profile: str, job_id: str, until: datetime | None, note: ChangeNote) -> None:
        """Holds the job's alerts back until then. None ends that now."""
        self._redis.call("mute_job", profile=profile, id=job_id, muted_until=until, change=_change_args(note))

    def put_back_extras(self, profile: str, job_id: str, extras: JobExtras) -> None:
        self._redis.call("put_back_extras", profile=profile, id=job_id, extras=extras.model_dump())

    def has_unfinished_runs(self, profile: str, job_id: str) -> bool:
        with self._redis.client() as client:
            return bool(
                client.exists(key("overlap_locks", profile, job_id), key("wait_queue", profile, job_id))
            )

    def repair_runs(self, profile: str, job_id: str) -> None:
        """Free the job's overlap locks that no run needs, and publish its queued runs again."""
        self._redis.call("repair_runs", profile=profile, job=job_id)

    def due(self, limit: int, at: datetime | None = None, offset: int = 0) -> DueJobs:
        """The jobs that are due now, or that will be due `at` a later moment."""
        answer = self._redis.call("read_due", limit=limit, at=at, offset=offset)
        jobs, unreadable = [], {}
        for reference, fields in answer["jobs"]:
            profile, _, _ = reference.partition("/")
            try:
                jobs.append(stored_from(profile, fields))
            except (ValueError, KeyError) as error:
                unreadable[reference] = repr(error)
        wake_at, crowd_at = optional_time(answer.get("wake_at")), optional_time(answer.get("crowd_at"))
        return DueJobs(from_ms(answer["now"]), jobs, unreadable, wake_at, crowd_at, list(answer["questions"]))

    def postpone(self, reference: str, until: datetime) -> None:
        """Let the beat pass over a job that it cannot read. The job keeps its slot."""
        with self._redis.client() as client:
            client.zadd(key("due"), {reference: to_ms(until)}, xx=True)

    def fire(self, firings: Sequence[Firing], skip_reason: str = "missed", *, quiet: bool = False) -> int:
        """Applies the plans, and returns how many were applied: another beat or an edit may have come first.

        With `quiet`, no chat gets a notice.
        """
        return self.fire_prepared([prepared_firing(firing, quiet) for firing in firings], skip_reason)

    def fire_prepared(self, plans: Sequence[PreparedFiring], skip_reason: str = "missed") -> int:
        """Like `fire`, for plans that were prepared ahead of time."""
        return int(self._redis.call("fire", firings=plans, skip_reason=skip_reason))

    def fire_boot(self, machine: str, boot: str, uptime: float, queues: Sequence[str]) -> list[str]:
        """Run the @reboot jobs that are older than this boot and have not seen it. Returns the run ids."""
        return list(
            self._redis.call(
                "fire_boot",
                machine=machine,
                boot=boot,
                uptime=round(uptime * 1000),
                queues={broker_queue(queue, pool): True for queue in queues for pool in get_args(Pool)},
                seed=new_run_id(),
            )
        )

    def owned_by_file(self, profile: str) -> list[StoredJob]:
        return [stored for stored in self._owned(profile) if not str(stored.source).startswith(LABELS_OF)]

    def owned_by_labels(self, profile: str) -> list[StoredJob]:
        return [stored for stored in self._owned(profile) if str(stored.source).startswith(LABELS_OF)]

    def _owned(self, profile: str) -> list[StoredJob]:
        with self._redis.client() as client:
            return self.get_many(profile, sorted(client.smembers(key("file_jobs", profile))))

    def file_state(self, profile: str) -> JobFileState:
        (fields,) = self._redis.hashes([key("job_file", profile)])
        return JobFileState(fields.get("home_id"), json.loads(fields.get("problems", "[]")))

    def set_file_state(self, profile: str, state: JobFileState, notice: Notice | None) -> None:
        """Stores the state. The notice is sent only if the problems differ from the stored ones."""
        self._redis.call(
            "set_file_state",
            profile=profile,
            home_id=state.home_id,
            problems=json.dumps(state.problems),
            notice=notice_json(notice),
        )


def _change_args(note: ChangeNote) -> dict[str, Any]:
    return note._asdict() | {"by": note.by._asdict()}


def prepared_firing(firing: Firing, quiet: bool = False) -> PreparedFiring:
    """A plan as fire.lua takes it, with an id for each run that it is to make."""
    stored, job = firing.stored, firing.stored.job
    ends = firing.expired or not stays_scheduled(job, firing.following)
    args: dict[str, Any] = {
        "profile": stored.profile,
        "id": job.id,
        "revision": stored.revision,
        "slots": [{"run": new_run_id(), "at": slot} for slot in firing.slots],
        "next_run_at": firing.following,
        "warns": firing.warns,
        "cancels": firing.expired and job.traits.is_wake,
        "streak": firing.streak,
        "change": firing.change,
        "ends": ends,
    }
    if firing.missed:
        args["missed"] = {"run": new_run_id(), **vars(firing.missed)}
    if not ends:
        warn_at = None if firing.warns else stored.warn_at
        args["due_at"] = due_at(job, firing.hold_until or firing.following, warn_at)
    if not quiet:
        if firing.missed_in_pause:
            args["missed"]["reason"] = "off"
        text = notice_of(firing)
        if text:
            args["notice"] = notice_json(Notice(text=text, job=job))
    return args
