"""Starts the peers' processes. Their programs are in peers/, and run in the peers' own environment."""

import json
import subprocess
from collections.abc import Mapping
from typing import Any

from benchmarks.environment import PEERS, ROOT
from benchmarks.stage import Process, Stage, check
from wakeline.runtime.broker import broker_url

_PROGRAMS = ROOT / "benchmarks" / "peers"
_CELERY = (str(PEERS / "bin" / "python"), "-m", "celery", "--app", "bare_celery")


class Program:
    """Calls the functions of one file in peers/, in a process of its own."""

    def __init__(self, stage: Stage, name: str, env: Mapping[str, str]) -> None:
        command = (PEERS / "bin" / "python", _PROGRAMS / "serve.py", name)
        self._process = stage.start(command, env, stdin=subprocess.PIPE, stdout=subprocess.PIPE)

    def call(self, function: str, *args: object) -> Any:
        assert self._process.stdin and self._process.stdout
        print(json.dumps([function, *args]), file=self._process.stdin, flush=True)
        answer = self._process.stdout.readline()
        check(answer, f"A peer failed in {function}.")
        return json.loads(answer)


class Celery:
    """A Redis of its own, with Wakeline's settings, and bare Celery on it."""

    def __init__(self, stage: Stage) -> None:
        self._stage = stage
        self.url, server = stage.redis()
        self.processes: list[Process] = [server]
        self.notes = stage.folder() / "notes"
        self.notes.touch()
        self._env = {
            "PYTHONPATH": str(_PROGRAMS),
            "PYTHONDONTWRITEBYTECODE": "1",
            "REDIS_URL": self.url,
            "BROKER_URL": broker_url(self.url),
            "NOTES": str(self.notes),
        }

    def start(self, *words: str) -> None:
        self.processes.append(self._stage.start([*_CELERY, *words], self._env))

    def run(self, *words: str) -> None:
        self._stage.run([*_CELERY, *words], self._env)

    def start_worker(self) -> None:
        """Starts a worker with as many threads as Wakeline's pool for commands has."""
        self.start(
            "worker", "--pool", "threads", "--concurrency", "16", "--without-gossip", "--without-mingle"
        )

    def program(self, name: str) -> Program:
        return Program(self._stage, name, self._env)


class Hermes:
    """hermes-agent in a scratch home, with no key and no chat."""

    def __init__(self, stage: Stage) -> None:
        self._stage = stage
        self.home = stage.folder()
        self._env = {"HERMES_HOME": str(self.home)}
        (self.home / "scripts").mkdir()
        self.cron = Program(stage, "hermes_cron", self._env)

    def command(self, *words: str) -> tuple[float, str]:
        return self._stage.run([PEERS / "bin" / "hermes", *words], self._env)
