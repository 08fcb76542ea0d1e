"""Idle memory. Each side runs alone, so that the two share no pages, and has run a job and served a page."""

import time
from functools import partial

import httpx2

from benchmarks.deployment import Deployment
from benchmarks.environment import job_image
from benchmarks.figures import OURS, Comparison, Row
from benchmarks.peer import Celery
from benchmarks.stage import Stage, free_port, interleaved, soon, until
from benchmarks.usage import pss, with_descendants

_SETTLING_SECONDS = 3


def _serves(port: int, word: str, token: str | None = None) -> bool:
    headers = {"Authorization": f"Bearer {token}"} if token else {}
    try:
        page = httpx2.get(f"http://127.0.0.1:{port}/", headers=headers, trust_env=False)
        return page.status_code == 200 and word in page.text
    except httpx2.TransportError:
        return False


def _ours(quick: bool) -> float:
    with Stage(quick) as stage:
        wakeline = Deployment(stage, sandbox={"runtime": "container", "image": job_image()}).up()
        wakeline.add("idle", 19, {"command": "true"})
        wakeline.add("has-run", 1, {"command": "true"}, soon(0.5))
        wakeline.await_runs(1)
        wakeline.succeeded(1)
        token = wakeline.command("dashboard", "--token")[1].strip()
        until(lambda: _serves(wakeline.port, "has-run-0", token), "the dashboard", pause=0.2)
        time.sleep(_SETTLING_SECONDS)
        return pss(with_descendants(wakeline.processes))


def _theirs(quick: bool) -> float:
    with Stage(quick) as stage:
        celery, port = Celery(stage), free_port()
        celery.start_worker()
        celery.start("beat")
        celery.start("flower", "--address=127.0.0.1", f"--port={port}")
        until(lambda: _serves(port, "Flower"), "Flower", pause=0.2)
        celery.run("call", "run", "--args", '[["/bin/true"]]')
        until(celery.notes.read_text, "the worker")
        time.sleep(_SETTLING_SECONDS)
        return pss(with_descendants(celery.processes))


def measure(stage: Stage) -> Row:
    trials = {OURS: partial(_ours, stage.quick), "Redis, beat, worker, Flower": partial(_theirs, stage.quick)}
    sizes = interleaved(stage.size(3, 1), trials)
    work, ours = "Idle memory (PSS) of all that `wakeline up` starts", sizes.pop(OURS)
    return Row(
        comparisons=[
            Comparison(work=work, unit="MB", ours=ours, peers=sizes, goal="times as much at most", target=1.5)
        ]
    )
