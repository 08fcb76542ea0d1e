"""The store's side of watchers: who checks them, their baselines and changes, and raising events."""

import logging
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from wakeline.common.errors import WakelineError
from wakeline.model.jobs import StoredJob
from wakeline.store.connection import Connection, from_ms, to_ms
from wakeline.store.jobs import stored_from
from wakeline.store.keys import key

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Change:
    """What a check has seen, with secrets already masked. The store keeps the first lines, and counts the rest."""

    lines: Sequence[str]
    more: int = 0  # lines that the checker itself left out
    # For a watcher of items, all of them, which the store keeps in place of the lines. See lua/shared/items.lua.
    items: Sequence[str] = ()


@dataclass(frozen=True)
class WatcherLeases:
    """The watcher leases that a worker holds."""

    queues: tuple[str, ...]  # whose watchers this worker is to check
    version: str  # when this changes, the worker must call `of_queues` again


@dataclass(frozen=True)
class StoredWatcher:
    """A watcher, with the state that its checks go on from."""

    stored: StoredJob
    epoch: str  # changes when the baseline is dropped: the watcher was changed, or paused and resumed
    baseline: str | None  # None until the first check
    trouble: str | None  # why its checks fail, as last reported
    checked_at: datetime | None = None  # its last check, if it has `checked`


class Watchers:
    def __init__(self, connection: Connection) -> None:
        self._redis = connection

    def hold(self, worker: str, queues: Sequence[str]) -> WatcherLeases:
        """Take or renew the lease on each queue's watchers. Call it about once a second."""
        answer = self._redis.call("hold_watchers", worker=worker, queues=queues)
        return WatcherLeases(tuple(answer["queues"]), answer["version"])

    def release(self, worker: str, queues: Sequence[str]) -> None:
        self._redis.call("hold_watchers", worker=worker, queues=queues, release=True)

    def count_by_queue(self) -> Counter[str]:
        with self._redis.client() as client:
            return Counter(client.hvals(key("watchers")))

    def of_queues(self, queues: Sequence[str]) -> list[StoredWatcher]:
        """The scheduled watchers that a worker checks. Events and silences need no checks.

        A job that this version cannot read is left out, so that the others are still checked.
        """
        with self._redis.client() as client:
            queue_by_reference = client.hgetall(key("watchers"))
        references = [
            reference.split("/") for reference, queue in queue_by_reference.items() if queue in queues
        ]
        found = self._redis.hashes([key("job", *reference) for reference in references])
        watchers = []
        for (profile, job_id), fields in zip(references, found, strict=True):
            if "epoch" not in fields:
                continue
            try:
                stored = stored_from(profile, fields)
            except (ValueError, KeyError) as error:
                log.warning(
                    "Watcher %s/%s is skipped, because its job cannot be read: %r", profile, job_id, error
                )
                continue
            checked_at = None
            if "checked_at" in fields:
                checked_at = from_ms(fields["checked_at"])
            watchers.append(
                StoredWatcher(
                    stored, fields["epoch"], fields.get("baseline"), fields.get("trouble"), checked_at
                )
            )
        return watchers

    def report(
        self, worker: str, watched: StoredWatcher, was: str | None, baseline: str, change: Change | None
    ) -> bool:
        """Store a new baseline and what changed, in one step. Repeating the call is safe.

        Returns False, and stores nothing, unless the worker holds the lease and the baseline still is `was`.
        """
        stored = watched.stored
        answer = self._redis.call(
            "report_change",
            worker=worker,
            profile=stored.profile,
            id=stored.job.id,
            epoch=watched.epoch,
            was=was,
            baseline=baseline,
            change=vars(change) if change else None,
        )
        if answer == "full":
            fix = "No more are read until it has run. See why its runs do not start, or do not end."
            raise WakelineError("20 MB of items already wait for the job's next run", fix)
        return bool(answer)

    def note_check(self, watched: StoredWatcher, at: datetime) -> None:
        stored = watched.stored
        self._redis.call(
            "note_check", profile=stored.profile, id=stored.job.id, epoch=watched.epoch, at=to_ms(at)
        )

    def set_trouble(self, watched: StoredWatcher, trouble: str | None) -> None:
        """Store why the watcher cannot see its subject, or clear that with None. The auditor tells the chat."""
        stored = watched.stored
        self._redis.call(
            "set_trouble", profile=stored.profile, id=stored.job.id, epoch=watched.epoch, trouble=trouble
        )

    def raise_event(self, profile: str, name: str, lines: Sequence[str], run_id: str | None = None) -> int:
        """Raises an event, and returns how many jobs it made due.

        `run_id` is the run that caused the event, so that a loop of events can be stopped.
        """
        return int(self._redis.call("raise_event", profile=profile, name=name, lines=lines, run=run_id))
