"""Idle memory. Each side runs alone, so that the two share no pages, and has run a job and served a page."""

import time
from collections.abc import Callable, Mapping
from functools import partial

import httpx2
import psutil

from benchmarks.compose_stack import ComposeStack
from benchmarks.deployment import Deployment
from benchmarks.environment import job_image
from benchmarks.figures import Comparison, Row
from benchmarks.model_server import REPLY, ModelServer
from benchmarks.peer import Celery
from benchmarks.stage import Stage, check, free_port, interleaved, soon, until
from benchmarks.usage import pss, with_descendants

_SETTLING_SECONDS = 3
_UP = "Idle memory (PSS) of all that `wakeline up` starts"
_COMPOSE = "Idle memory (PSS) of all in the compose stack's containers"
_PEERS = "Redis, beat, worker, Flower"


def _serves(port: int, word: str, token: str | None = None, path: str = "/") -> bool:
    headers = {"Authorization": f"Bearer {token}"} if token else {}
    try:
        page = httpx2.get(f"http://127.0.0.1:{port}{path}", headers=headers, trust_env=False)
        return page.status_code == 200 and word in page.text
    except httpx2.TransportError:
        return False


def _in_containers(stage: Stage, **settings: Mapping[str, object]) -> Deployment:
    return Deployment(stage, sandbox={"runtime": "container", "image": job_image()}, **settings)


def _use(wakeline: Deployment) -> str:
    """Runs a job, and asks for a page. Returns the token."""
    wakeline.add("idle", 19, {"command": "true"})
    wakeline.add("has-run", 1, {"command": "true"}, soon(0.5))
    wakeline.await_runs(1)
    wakeline.succeeded(1)
    token = wakeline.command("dashboard", "--token")[1].strip()
    until(lambda: _serves(wakeline.port, "has-run-0", token), "the dashboard", pause=0.2)
    return token


def _settled(members: Callable[[], list[psutil.Process]]) -> float:
    time.sleep(_SETTLING_SECONDS)
    return pss(members())


def _up(quick: bool) -> float:
    with Stage(quick) as stage:
        wakeline = _in_containers(stage).up()
        _use(wakeline)
        return _settled(partial(with_descendants, wakeline.processes))


def _compose(quick: bool) -> float:
    with Stage(quick) as stage:
        wakeline = _in_containers(stage)
        stack = ComposeStack(stage, wakeline)
        _use(wakeline)
        return _settled(stack.processes)


def _after_more_use(quick: bool) -> dict[str, float]:
    """What `up` takes once it has loaded the parts that it loads on demand."""
    with Stage(quick) as stage:
        model = ModelServer(stage)
        wakeline = _in_containers(stage, model={"default": "small", "base_url": model.url}).up()
        members = partial(with_descendants, wakeline.processes)
        token = _use(wakeline)
        wakeline.add("prompt", 1, {"prompt": "Wish me a good morning."}, soon(0.5))
        wakeline.await_runs(2)
        check(wakeline.succeeded(1)[0].output == REPLY, "The prompt job did not get the model's reply.")
        after_prompt = _settled(members)
        check(_serves(wakeline.port, "prompt-0", token, "/api/v1/jobs"), "The API did not list the jobs.")
        return {
            "Size, MB: Idle memory of `up` after a prompt job too": after_prompt,
            "Size, MB: Idle memory of `up` after a prompt job and a request to the API": _settled(members),
        }


def _theirs(quick: bool) -> float:
    with Stage(quick) as stage:
        celery, port = Celery(stage), free_port()
        celery.start_worker()
        celery.start("beat")
        celery.start("flower", "--address=127.0.0.1", f"--port={port}")
        until(lambda: _serves(port, "Flower"), "Flower", pause=0.2)
        celery.run("call", "run", "--args", '[["/bin/true"]]')
        until(celery.notes.read_text, "the worker")
        return _settled(partial(with_descendants, celery.processes))


def measure(stage: Stage) -> Row:
    trials = {_UP: _up, _COMPOSE: _compose, _PEERS: _theirs}
    sizes = interleaved(
        stage.size(3, 1), {name: partial(trial, stage.quick) for name, trial in trials.items()}
    )
    comparisons = [
        Comparison(
            work=work,
            unit="MB",
            ours=sizes[work],
            peers={_PEERS: sizes[_PEERS]},
            goal="times as much at most",
            target=target,
        )
        for work, target in ((_UP, 0.9), (_COMPOSE, 1.1))
    ]
    return Row(comparisons=comparisons, facts=_after_more_use(stage.quick))
