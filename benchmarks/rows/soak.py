"""Many runs under one `wakeline up`: whether anything keeps growing once retention applies."""

import os
import time
from collections import defaultdict
from contextlib import suppress
from functools import partial
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from threading import Thread

import psutil

from benchmarks.deployment import Deployment
from benchmarks.environment import job_image
from benchmarks.figures import Row, Series
from benchmarks.stage import Stage, check, soon, until
from benchmarks.usage import MB, pss, with_descendants
from wakeline.model.entries import Entry
from worker.sandbox.container.spec import WORKER_LABEL

# On a machine that cannot keep up with these, some slots are skipped and it takes longer.
_JOBS = {"host": 360, "container": 30, "message": 10}
_EVERY_SECONDS = 3
_SAMPLES = 60
# How much the last third's peak may exceed the earlier ones. A leak of 60 bytes a run exceeds the first.
_PROCESS_SLACK = 2
# The same for Redis and the home, as a share. They hold what came since retention last ran, which varies.
_RETENTION_SLACK = 0.15


def _webhook(stage: Stage, counter: Path) -> int:
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            self.rfile.read(int(self.headers["Content-Length"]))
            with counter.open("a") as file:
                file.write("\n")
            self.send_response(204)
            self.end_headers()

        def log_message(self, *_: object) -> None:
            pass

    server = stage.enter_context(HTTPServer(("127.0.0.1", 0), Handler))
    Thread(target=server.serve_forever, daemon=True).start()
    stage.callback(server.shutdown)
    return server.server_port


def _has_reached(counter: Path, count: int) -> bool:
    return counter.stat().st_size >= count


def _megabytes(folder: Path) -> float:
    total = 0
    for parent, _, names in os.walk(folder):
        for name in names:
            with suppress(FileNotFoundError):
                total += os.lstat(os.path.join(parent, name)).st_size
    return total / MB


def _sample(stage: Stage, wakeline: Deployment, worker: str) -> dict[tuple[str, str], float]:
    found: dict[tuple[str, str], float] = defaultdict(float)
    (up, *members) = with_descendants(wakeline.processes)
    found["Memory of `up`", "MB"] = pss([up])
    for member in members:
        with suppress(psutil.Error, IndexError):  # a command comes and goes
            words = " ".join(member.cmdline()).split()
            if words[-1] in ("beat+bridge", "worker"):
                found[f"Memory of the {words[-1].replace('+', ' and the ')}", "MB"] = pss([member])
            elif any(word.startswith("worker.sandbox.") for word in words):
                name = ("Memory of the largest command supervisor (RSS)", "MB")
                found[name] = max(found[name], member.memory_info().rss / MB)
    found["Redis's data", "MB"] = wakeline.redis.info("memory")["used_memory"] / MB
    found["Redis's files", "MB"] = files = _megabytes(wakeline.home.state / "redis")
    found["The rest of the home", "MB"] = _megabytes(wakeline.home.root) - files
    _, ids = stage.run(["docker", "ps", "--all", "--quiet", "--filter", f"label={WORKER_LABEL}={worker}"])
    found["Containers", ""] = len(ids.split())
    return found


def measure(stage: Stage) -> Row:
    repeat, counts = stage.size((250, _JOBS), (15, {kind: count // 10 for kind, count in _JOBS.items()}))
    total, samples = repeat * sum(counts.values()), stage.size(_SAMPLES, 6)
    sandbox = {"runtime": "container", "image": job_image(), "allow_host": True}
    wakeline = Deployment(stage, sandbox=sandbox, retention={"runs_per_job": 5}).up()
    (worker,) = (service.id for service in wakeline.store.services.alive() if service.kind == "worker")
    # Every run leaves one byte here, by itself or through its message.
    counter = wakeline.profile.workspace / "counter"
    counter.touch()
    command = ["/bin/sh", "-c", "echo >> counter; echo done"]
    entries: dict[str, Entry] = {
        "host": {"command": command, "runtime": "host"},
        "container": {"command": command},
        "message": {"text": "Hello.", "deliver": f"webhook:http://127.0.0.1:{_webhook(stage, counter)}/"},
    }
    started = soon(2)
    for kind, count in counts.items():
        for number in range(count):
            # Each message job has a chat of its own, since one chat takes only so many a second.
            entry: Entry = {**entries[kind], "repeat": repeat}
            if kind == "message":
                entry["deliver"] += str(number)
            first = started + _EVERY_SECONDS * number / count
            wakeline.add(f"{kind}-{number}", 1, entry, first, every=_EVERY_SECONDS)

    series: dict[tuple[str, str], list[float]] = defaultdict(list)
    for step in range(1, samples + 1):
        goal = total * step // samples
        until(partial(_has_reached, counter, goal), f"run {goal}", pause=0.1)
        for name, value in _sample(stage, wakeline, worker).items():
            series[name].append(round(value, 2))
    seconds = time.time() - started
    wakeline.await_runs(0)
    jobs = wakeline.store.jobs.all(wakeline.profile.name)
    check(all(job.state == "completed" and job.fires == repeat for job in jobs), "A job has runs left.")
    check(
        counter.stat().st_size == total, f"{total} runs left {counter.stat().st_size} bytes in the counter."
    )

    check(max(series["Containers", ""]), "No container was seen.")

    def slack(name: str, values: list[float]) -> float:
        if name.startswith(("Memory", "Containers")):
            return _PROCESS_SLACK
        return _RETENTION_SLACK * max(values)

    return Row(
        series=[Series(name=n, unit=unit, samples=v, slack=slack(n, v)) for (n, unit), v in series.items()],
        facts={"Runs in the soak": total, "Runs a second in the soak": total / seconds},
    )
