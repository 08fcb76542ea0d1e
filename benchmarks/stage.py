"""The `Stage` on which one row is measured, which is a scratch folder and its processes, and helpers for timing."""

import os
import secrets
import signal
import socket
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any, Self, TypeVar

import psutil
import redis

from console.up.private_redis import PrivateRedis
from wakeline.config.home import Home

T = TypeVar("T")
Words = Sequence[str | Path]
Process = subprocess.Popen[str]
_PROBE_SECONDS = 0.1
_PASSED_ON = ("PATH", "DOCKER_HOST", "DOCKER_CONTEXT", "DOCKER_TLS_VERIFY", "DOCKER_CERT_PATH")


def check(condition: object, complaint: str) -> None:
    if not condition:
        raise RuntimeError(complaint)


def until(condition: Callable[[], T], what: str, *, seconds: float = 120, pause: float = 0.02) -> T:
    deadline = time.monotonic() + seconds
    while not (answer := condition()):
        check(time.monotonic() < deadline, f"Waited {seconds:g} s in vain for {what}.")
        time.sleep(pause)
    return answer


def _slowness() -> float:
    """How much longer than its CPU time a piece of work takes just now: 1 on a quiet machine."""
    started, used = time.monotonic(), time.thread_time()
    while time.thread_time() - used < _PROBE_SECONDS:
        pass
    return (time.monotonic() - started) / _PROBE_SECONDS


def soon(seconds: float) -> float:
    """A time by which so many seconds of preparation will be done, even on a busy machine."""
    lead = seconds * _slowness()
    return round(time.time() + lead, 3)


def sleep_until(due: float) -> None:
    check(time.time() < due, "The jobs were due before all were stored. Is the machine busy?")
    time.sleep(max(due - time.time(), 0))


@contextmanager
def loading(client: Any) -> Iterator[None]:
    """Turns off Redis's syncing to disk while jobs are stored. Setting up is not measured."""
    client.config_set("appendfsync", "no")
    try:
        yield
    finally:
        client.config_set("appendfsync", "always")


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as server:
        return int(server.getsockname()[1])


def interleaved(rounds: int, trials: Mapping[str, Callable[[], T]]) -> dict[str, list[T]]:
    """Runs every trial once a round, and returns each one's samples.

    Each round starts with another trial, so that a machine that slows down or speeds up favours none.
    """
    names = list(trials)
    samples: dict[str, list[T]] = {name: [] for name in names}
    for round_number in range(rounds):
        for index in range(len(names)):
            name = names[(round_number + index) % len(names)]
            samples[name].append(trials[name]())
    return samples


class Stage(ExitStack):
    """A scratch folder and the processes started in it. Leaving the `with` block removes both."""

    def __init__(self, quick: bool) -> None:
        super().__init__()
        self.quick = quick

    def __enter__(self) -> Self:
        # /tmp may be in memory, where a sync costs nothing.
        scratch = tempfile.TemporaryDirectory(prefix="wakeline-bench-", dir="/var/tmp")
        self._root = Path(self.enter_context(scratch))
        self.log = self._root / "log"
        self._log = self.enter_context(self.log.open("a"))
        self.push(self._show_log)
        # No process sees the user's home, keys or settings.
        self._env = {name: os.environ[name] for name in _PASSED_ON if name in os.environ} | {
            "HOME": str(self.folder()),
            "DOCKER_CONFIG": os.environ.get("DOCKER_CONFIG", str(Path.home() / ".docker")),
            "LANG": "C.UTF-8",
            "TZ": "UTC",
        }
        return self

    def size(self, full: T, quick: T) -> T:
        """The size to measure with: `quick` under --quick, and otherwise `full`."""
        return quick if self.quick else full

    def folder(self) -> Path:
        folder = self._root / secrets.token_hex(3)
        folder.mkdir()
        return folder

    def start(self, command: Words, env: Mapping[str, str] | None = None, **options: Any) -> Process:
        options = {"cwd": self._root, "stdin": subprocess.DEVNULL, "stdout": self._log, **options}
        process = subprocess.Popen(
            command, env={**self._env, **(env or {})}, stderr=self._log, text=True, process_group=0, **options
        )
        self.callback(_stop, process)
        return process

    def run(self, command: Words, env: Mapping[str, str] | None = None) -> tuple[float, str]:
        """How many seconds the whole process took, and what it printed."""
        started = time.perf_counter()
        process = self.start(command, env, stdout=subprocess.PIPE)
        printed, _ = process.communicate()
        seconds = time.perf_counter() - started
        check(process.returncode == 0, f"{command} ended with code {process.returncode}: {printed}")
        return seconds, printed

    def redis(self, home: Home | None = None) -> tuple[str, Process]:
        """A Redis with the settings that `wakeline up` gives its own, and its URL."""
        home = home or Home(self.folder())
        home.make_folders()
        private = PrivateRedis(home)
        process = self.start(private.prepare(), cwd=private.folder)
        url = home.redis_url_file.read_text().strip()

        def answers() -> bool:
            with suppress(redis.ConnectionError), redis.Redis.from_url(url) as client:
                return bool(client.ping())
            return False

        until(answers, "Redis")
        return url, process

    def _show_log(self, kind: type[BaseException] | None, *_: object) -> None:
        if kind:
            print(*self.log.read_text().splitlines()[-30:], sep="\n")


def _stop(process: Process) -> None:
    process.send_signal(signal.SIGTERM)
    try:
        process.wait(90)
    except subprocess.TimeoutExpired:
        root = psutil.Process(process.pid)
        for member in (*root.children(recursive=True), root):
            with suppress(psutil.Error):
                member.kill()
        process.wait()
