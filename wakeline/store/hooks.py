"""Keeps the secret URLs of hooks and pings, and turns their requests into runs."""

import uuid
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal

from wakeline.model.files import RunFile
from wakeline.model.hook_requests import HookRequest
from wakeline.model.jobs import Job, load_job
from wakeline.model.messages import Notice, digest
from wakeline.store.connection import Connection, from_ms, optional_time
from wakeline.store.events import notice_json
from wakeline.store.format import FORMAT, check_format
from wakeline.store.jobs import new_run_id
from wakeline.store.keys import key

HookStatus = Literal["queued", "skipped", "repeated", "filtered", "full", "ended", "unknown"]


@dataclass(frozen=True)
class Addressee:
    """The job behind a secret URL, as it was when a request came."""

    token: str
    profile: str
    job: Job
    now: datetime
    unfinished: int  # how many of its runs wait or run
    earlier_run: str | None  # the run that an earlier request with this delivery id became


@dataclass(frozen=True)
class HookOutcome:
    status: HookStatus
    run: str | None = None
    reason: str | None = None


def _delivery_digest(delivery: str) -> str | None:
    return digest(delivery)[:32] if delivery else None


class Hooks:
    def __init__(self, connection: Connection) -> None:
        self._redis = connection

    def token(self, profile: str, job_id: str, *, rotate: bool = False) -> str | None:
        """The token in the job's URL, or None if there is no such job. Healthchecks' clients expect a UUID."""
        fresh = str(uuid.uuid4())
        return self._redis.call("hook_token", profile=profile, job=job_id, fresh=fresh, rotate=rotate) or None

    def tokens(self, profile: str) -> dict[str, str]:
        """The token of each job that has one, by the job's id."""
        (tokens,) = self._redis.hashes([key("hook_tokens", profile)])
        return tokens

    def addressee(self, token: str, delivery: str) -> Addressee | None:
        found = self._redis.call("read_hook", token=token, delivery=_delivery_digest(delivery))
        check_format(found.get("format", FORMAT), self._redis.address)
        if "job" not in found:
            return None
        job, now = load_job(found["job"]), from_ms(found["now"])
        return Addressee(token, found["profile"], job, now, found["unfinished"], found.get("earlier_run"))

    def add_request(
        self,
        to: Addressee,
        run_id: str,
        delivery: str,
        request: HookRequest,
        payload: RunFile,
        max_unfinished: int,
    ) -> HookOutcome:
        answer = self._redis.call(
            "receive_hook",
            profile=to.profile,
            token=to.token,
            id=run_id,
            delivery=_delivery_digest(delivery),
            max_unfinished=max_unfinished,
            request=request.model_dump_json(),
            payload=payload.model_dump_json(),
            summary=request.summary(payload.size),
        )
        return HookOutcome(**answer)

    def add_ping(self, to: Addressee, ping_id: str, result: dict[str, Any]) -> bool:
        """Returns False if the URL has just lost its job."""
        return bool(
            self._redis.call(
                "receive_ping",
                profile=to.profile,
                token=to.token,
                id=new_run_id(),
                ping_id=ping_id,
                result=result,
            )
        )

    def note_turned_away(self, to: Addressee, why: str, notice: Notice | None) -> None:
        self._redis.call(
            "note_turned_away", profile=to.profile, job=to.job.id, why=why, notice=notice_json(notice)
        )

    def last_turned_away(self, profile: str, job_id: str) -> tuple[datetime | None, str | None]:
        """When a request last did not become a run, and why."""
        with self._redis.client() as client:
            at, why = client.hmget(key("job", profile, job_id), "turned_away_at", "turned_away_why")
        return optional_time(at), why

    def note_listening(self, *, is_back: bool) -> None:
        self._redis.call("note_listening", is_back=is_back)
