"""A sandbox with a folder to run in, and the means to see what runs."""

import os
import pickle
import secrets
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from contextlib import closing, suppress
from dataclasses import dataclass, fields
from functools import cached_property
from pathlib import Path
from threading import Event
from typing import Any, Literal

import psutil

from tests.support.engine import TEST_IMAGE
from worker.sandbox.background import in_background
from worker.sandbox.command import Command, CommandOutcome, ContainerSettings
from worker.sandbox.engine import Engine, EngineRefused
from worker.sandbox.podman import PodmanClient
from worker.sandbox.runtimes import Sandbox

_WORKER = """
import pickle, sys, threading
from worker.sandbox.podman import PodmanClient
from worker.sandbox.runtimes import Sandbox
worker, state, runtime, command = pickle.load(sys.stdin.buffer)
sandbox = Sandbox(worker, state)
print(sandbox.run(runtime, command, lambda *_: None, threading.Event()).status)
sandbox.close()
"""


def wait_until(condition: Callable[[], object], seconds: float = 30) -> None:
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.02)


@dataclass(frozen=True)
class Result(CommandOutcome):
    stdout: bytes = b""
    stderr: bytes = b""

    @property
    def text(self) -> str:
        """The output of a command that must have succeeded."""
        assert self.status == "succeeded", self
        return self.stdout.decode().strip()


class Rig:
    def __init__(self, runtime: Literal["container", "host"], folder: Path) -> None:
        self.runtime = runtime
        self.worker = f"test-{secrets.token_hex(6)}"
        self.state = folder / "state"
        self.cwd = folder.resolve() / "work"
        self.cwd.mkdir(mode=0o700)
        self.sandbox = Sandbox(self.worker, self.state)
        self.nap = f"sleep 600.{secrets.randbelow(10**9):09}"  # a command line that is this rig's alone
        self._workers: list[tuple[str, subprocess.Popen[str]]] = []

    def command(self, script: str | Sequence[str], **settings: Any) -> Command:
        enclosure = {f.name: settings.pop(f.name) for f in fields(ContainerSettings) if f.name in settings}
        return Command(
            **{
                "argv": ("/bin/bash", "-c", script) if isinstance(script, str) else tuple(script),
                "cwd": self.cwd,
                "env": {"PATH": os.environ["PATH"]} if self.runtime == "host" else {},
                "timeout": 60,
                "enclosure": ContainerSettings(**{"profile": "default", "image": TEST_IMAGE, **enclosure}),
                **settings,
            }
        )

    def run(self, script: str | Sequence[str], cancel: Event | None = None, **settings: Any) -> Result:
        output = {"stdout": bytearray(), "stderr": bytearray()}
        outcome = self.sandbox.run(
            self.runtime,
            self.command(script, **settings),
            lambda stream, data: output[stream].extend(data),
            cancel or Event(),
        )
        return Result(**vars(outcome), stdout=bytes(output["stdout"]), stderr=bytes(output["stderr"]))

    def start(self, script: str | Sequence[str], **settings: Any) -> Future[Result]:
        return in_background(lambda: self.run(script, **settings))

    def start_worker(self, script: str | Sequence[str], **settings: Any) -> tuple[str, subprocess.Popen[str]]:
        """Run in a process that can be killed or frozen. It prints the status."""
        name = f"{self.worker}-{len(self._workers)}"
        pipe = subprocess.PIPE
        process = subprocess.Popen([sys.executable, "-c", _WORKER], stdin=pipe, stdout=pipe, text=True)
        self._workers.append((name, process))
        pickle.dump((name, self.state, self.runtime, self.command(script, **settings)), process.stdin.buffer)
        process.stdin.flush()
        return name, process

    def containers(self) -> list[dict[str, Any]]:
        with closing(Engine()) as engine, engine.api() as api:
            found = api.containers(all=True, filters={"label": "wakeline.worker"})
        return [each for each in found if each["Labels"]["wakeline.worker"].startswith(self.worker)]

    def nappers(self) -> list[int]:
        """The pids of the processes that run `nap`, on the machine of the runtime."""
        if self.runtime == "host" or self._is_on_local_podman:  # whose `top` is too slow to catch a short nap
            processes = psutil.process_iter(["cmdline"])
            return [process.pid for process in processes if process.info["cmdline"] == self.nap.split()]
        pids = []
        with closing(Engine()) as engine:
            for container in self.containers():
                with suppress(EngineRefused), engine.api() as api:
                    rows = api.top(container["Id"])["Processes"] or ()
                    pids += [int(row[1]) for row in rows if row[-1] == self.nap]
        return pids

    @cached_property
    def _is_on_local_podman(self) -> bool:
        with closing(Engine()) as engine, engine.api() as api:
            return sys.platform == "linux" and isinstance(api, PodmanClient)

    def close(self) -> None:
        self.sandbox.close()
        for name, process in self._workers:
            with process:
                process.kill()
            wait_until(lambda name=name: self.sandbox.sweep(name))
