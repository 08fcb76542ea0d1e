"""Reads runs and their live output, and starts or cancels a run by hand."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import count
from typing import Any

from wakeline.model.files import RunFile, RunLog
from wakeline.model.jobs import load_job
from wakeline.model.params import defaults_of
from wakeline.model.runs import Chunk, Run
from wakeline.store.connection import Connection, from_ms
from wakeline.store.keys import key

_PAGE = 100
_TIMES = ("scheduled_at", "started_at", "finished_at", "last_slot_at", "wait_until")
_QUESTION_TIMES = ("asked_at", "sent_at", "expires_at", "answered_at")
_JSON_FIELDS = {
    "usage",
    "output_file",
    "tool_calls",
    "response",
    "payload",
    "request",
    "prompt",
    "tools_offered",
    "would_send",
    "extras",
    "not_received",
    "inputs",
    "skipped_jobs",
    "logs",
    "received",
    "files",
    "params",
    "notes",
    "earlier_attempts",
    "questions",
    "deliveries",
}


@dataclass(frozen=True)
class TrySettings:
    """What a try is stored with, beside the fields of any run by hand."""

    prompt: str | None
    change: str | None
    month_runs: int | None


def tries_of(job_id: str) -> str:
    """The name under which `job_runs` lists a job's tries. See lua/shared/run_history.lua."""
    return f"{job_id}/tries"


def run_from(profile: str, run_id: str, fields: dict[str, Any]) -> Run:
    """Builds a run from the fields of its hash. Its times are in its job's time zone."""
    job = load_job(fields["job"])
    if "try_prompt" in fields and job.traits.uses_model:
        job = job.model_copy(update={job.traits.fields[0]: fields["try_prompt"]})

    zone = job.zone

    def times(source: dict[str, Any], names: Sequence[str]) -> dict[str, Any]:
        return {name: from_ms(source[name]).astimezone(zone) for name in names if name in source}

    stored = {name: json.loads(fields[name]) for name in fields.keys() & _JSON_FIELDS}
    logs = [RunLog.model_validate(log) for log in stored.get("logs", ())]
    return Run.model_validate(
        {
            **fields,
            **times(fields, _TIMES),
            **stored,
            "id": run_id,
            "profile": profile,
            "job": job,
            "job_name": job.name,
            "output": fields.get("output", fields.get("stdout", "")),
            "files": [*stored.get("received", ()), *stored.get("files", ()), *logs],
            "params": defaults_of(job.params) | stored.get("params", {}),
            "notes": [*stored.get("notes", ()), *dict.fromkeys([log.note for log in logs if log.note])],
            "earlier_attempts": [each | times(each, _TIMES) for each in stored.get("earlier_attempts", ())],
            "questions": [asked | times(asked, _QUESTION_TIMES) for asked in stored.get("questions", ())],
            "deliveries": list(stored.get("deliveries", ())),
        }
    )


class Runs:
    """The output of an older run may be an excerpt here: see `Run.output_file`."""

    def __init__(self, connection: Connection) -> None:
        self._redis = connection

    def get(self, profile: str, run_id: str) -> Run | None:
        found = self.get_many(profile, [run_id])
        return found[0] if found else None

    def get_many(self, profile: str, ids: Sequence[str]) -> list[Run]:
        found = self._redis.hashes([key("run", profile, run_id) for run_id in ids])
        return [
            run_from(profile, run_id, fields) for run_id, fields in zip(ids, found, strict=True) if fields
        ]

    def newest(self, profile: str, job_id: str | None = None, limit: int = 20) -> list[Run]:
        index = key("job_runs", profile, job_id) if job_id else key("runs", profile)
        with self._redis.client() as client:
            return self.get_many(profile, client.zrange(index, 0, limit - 1, desc=True))

    def of_wakes(self, profile: str, chat: str | None, limit: int) -> list[Run]:
        """The runs of one chat's wakes, or of all wakes, newest first."""
        found: list[Run] = []
        with self._redis.client() as client:
            for start in count(0, _PAGE):
                ids = client.zrange(key("ledger", profile), start, start + _PAGE - 1, desc=True)
                found += [run for run in self.get_many(profile, ids) if chat in (None, run.job.chat)]
                if len(found) >= limit or len(ids) < _PAGE:
                    break
        return found[:limit]

    def decided(self, profile: str, ids: Sequence[str]) -> dict[str, bool]:
        """For each of these runs that still exists, whether the bridge has decided on its message."""
        with self._redis.client() as client, client.pipeline(transaction=False) as pipe:
            for run_id in ids:
                pipe.hmget(key("run", profile, run_id), "status", "decided")
            found = zip(ids, pipe.execute(), strict=True)
        return {run_id: bool(decided) for run_id, (status, decided) in found if status}

    def start_by_hand(
        self,
        profile: str,
        job_id: str,
        run_id: str,
        as_try: TrySettings | None = None,
        retry_of: Run | None = None,
        payload: RunFile | None = None,
        params: dict[str, str] | None = None,
        inputs: dict[str, str] | None = None,
    ) -> str:
        """Returns `started`, `waiting` (for an earlier run), `full` (too many wait) or `gone` (no such job)."""
        settings = vars(as_try) if as_try else None
        retry: dict[str, object] | None = None
        if retry_of:
            retry = {"run": retry_of.id, "change": retry_of.change}
            if payload:
                retry |= {"item_count": retry_of.item_count, "payload": payload.model_dump_json()}
        return str(
            self._redis.call(
                "run_by_hand",
                profile=profile,
                job=job_id,
                id=run_id,
                as_try=settings,
                retry=retry,
                params=json.dumps(params) if params else None,
                inputs=json.dumps(inputs) if inputs else None,
            )
        )

    def items(self, profile: str, run_id: str) -> list[str]:
        """The run's items, each in JSON. There are none once `keep_payload` has been called."""
        with self._redis.client() as client:
            stored = client.lrange(key("run_items", profile, run_id), 0, -1)
        return [item.partition("\n")[2] for item in stored]

    def keep_payload(self, profile: str, run_id: str, payload: RunFile) -> None:
        self._redis.call("keep_payload", profile=profile, id=run_id, payload=payload.model_dump_json())

    def cancel(self, profile: str, run_id: str) -> bool:
        """Returns False if there was nothing left to cancel."""
        return bool(self._redis.call("cancel_run", profile=profile, id=run_id))

    def chunks(self, profile: str, run_id: str, after: str = "0") -> list[tuple[str, int, Chunk]]:
        """Live output as (position, attempt, chunk). A run that ended at once has none."""
        with self._redis.client() as client:
            entries = client.xrange(key("log", profile, run_id), f"({after}", "+")
        return [(position, int(fields["attempt"]), Chunk(**fields)) for position, fields in entries]
