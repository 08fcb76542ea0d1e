"""Starts the peers' processes. Their programs are in peers/, and run in the peers' own environment."""

import json
import subprocess
from collections.abc import Mapping
from functools import cached_property
from typing import Any

from benchmarks.environment import PEERS, ROOT
from benchmarks.stage import Process, Stage, check, until
from wakeline.runtime.broker import broker_url

_PROGRAMS = ROOT / "benchmarks" / "peers"
_PYTHON = str(PEERS / "bin" / "python")
_CELERY = (_PYTHON, "-m", "celery", "--app", "bare_celery")


class Program:
    """Calls the functions of one file in peers/, in a process of its own."""

    def __init__(self, stage: Stage, name: str, env: Mapping[str, str]) -> None:
        command = (_PYTHON, _PROGRAMS / "serve.py", name)
        self._process = stage.start(command, env, stdin=subprocess.PIPE, stdout=subprocess.PIPE)

    def call(self, function: str, *args: object) -> Any:
        assert self._process.stdin and self._process.stdout
        print(json.dumps([function, *args]), file=self._process.stdin, flush=True)
        answer = self._process.stdout.readline()
        check(answer, f"A peer failed in {function}.")
        return json.loads(answer)


class PlainQueue:
    """A Redis of its own, with Wakeline's settings, and a task queue on it whose tasks run a command."""

    module: str  # its file in peers/
    worker: tuple[str, ...]  # it has as many threads as Wakeline's pool for commands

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

    def start_worker(self) -> Process:
        self.processes.append(self._stage.start(self.worker, self._env))
        return self.processes[-1]

    def program(self, name: str) -> Program:
        return Program(self._stage, name, self._env)

    @cached_property
    def sender(self) -> Program:
        return self.program(self.module)

    def await_notes(self, count: int) -> list[list[str]]:
        """Takes the notes of so many tasks: when each was sent, when it ended, and what it printed."""
        until(lambda: self.notes.read_bytes().count(b"\n") == count, f"{self.module}'s tasks", pause=0.2)
        notes = [line.split() for line in self.notes.read_text().splitlines()]
        self.notes.write_text("")
        return notes


class Celery(PlainQueue):
    module = "bare_celery"
    worker = (
        *_CELERY,
        "worker",
        "--pool=threads",
        "--concurrency=16",
        "--without-gossip",
        "--without-mingle",
    )

    def start(self, *words: str) -> None:
        self.processes.append(self._stage.start([*_CELERY, *words], self._env))

    def run(self, *words: str) -> None:
        self._stage.run([*_CELERY, *words], self._env)


class Dramatiq(PlainQueue):
    module = "bare_dramatiq"
    worker = (_PYTHON, "-m", "dramatiq", module, "--processes=1", "--threads=16")


class Saq(PlainQueue):
    module = "bare_saq"
    worker = (_PYTHON, "-m", "saq", f"{module}.settings", "--quiet")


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
