"""Reads and writes the journals of runs."""

import json
from collections.abc import Sequence

from wakeline.model.journal import Step
from wakeline.model.runs import Run
from wakeline.store.connection import Connection, from_ms
from wakeline.store.keys import key


def step_json(step: Step) -> str:
    return json.dumps(step.model_dump(mode="json", exclude_defaults=True), separators=(",", ":"))


class Journals:
    def __init__(self, connection: Connection) -> None:
        self._redis = connection

    def read(self, run: Run) -> list[Step]:
        """The run's steps, exactly as they were stored. Mask their texts before you show them."""
        with self._redis.client() as client:
            entries = map(json.loads, client.lrange(key("journal", run.profile, run.id), 0, -1))
        return [Step(**entry | {"at": from_ms(entry["at"]).astimezone(run.job.zone)}) for entry in entries]

    def write(
        self, run: Run, token: str, position: int, steps: Sequence[str], *, acts: bool, is_full: bool
    ) -> bool:
        """Adds steps from `step_json`. Returns False if the worker must stop. It is safe to repeat."""
        answer = self._redis.call(
            "write_journal",
            profile=run.profile,
            run_id=run.id,
            token=token,
            position=position,
            steps=steps,
            acts=acts,
            is_full=is_full,
        )
        return bool(answer)
