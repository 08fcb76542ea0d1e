"""Lets `doctor` check that the containers and volumes which jobs name are there. Each check raises WakelineError."""

from contextlib import closing

from worker.sandbox.container.volumes import require_volume
from worker.sandbox.engine import Engine
from worker.sandbox.existing.containers import find_running


def check_container(name: str) -> None:
    with closing(Engine()) as engine:
        find_running(engine, name)


def check_volume(name: str) -> None:
    with closing(Engine()) as engine:
        require_volume(engine, name)
