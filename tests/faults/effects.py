"""The log in which the jobs, the model and the owner note what they really did.

The steps are `start` and `end`; `ask-N` and `call-N` for an agent's Nth request and tool call; and `approve-start`,
`approve-call` and `deny-call` for the owner's answers. An agent's steps carry the attempt that ran its script.
"""

import time
from dataclasses import dataclass
from datetime import datetime


@dataclass(frozen=True)
class Effect:
    step: str  # one of the steps above
    job_id: str
    run_id: str
    attempt: int
    slot: datetime
    seen_at: float  # by the test's own clock, which no fault moves


class EffectLog:
    def __init__(self, path):
        self.path = path
        self.effects = []
        self._position = 0
        path.touch()

    def note(self, step, facts):
        with self.path.open("a") as log:
            log.write(f"{step} {facts}\n")

    def read_new_lines(self):
        with self.path.open() as log:
            log.seek(self._position)
            lines = log.readlines()
        for line in lines:
            if not line.endswith("\n"):  # It is still being written.
                break
            self._position += len(line)
            step, job_id, run_id, attempt, slot = line.split()
            self.effects.append(
                Effect(step, job_id, run_id, int(attempt), datetime.fromisoformat(slot), time.time())
            )
