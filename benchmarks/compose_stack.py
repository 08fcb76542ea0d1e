"""Builds and starts the compose stack as the tests do, under a project name of its own."""

import io
from contextlib import redirect_stdout, suppress
from importlib import import_module
from typing import Any

import psutil

from benchmarks.deployment import Deployment
from benchmarks.environment import job_image
from benchmarks.stage import Stage

_USER = 1234  # whom the services run as, if root runs the benchmarks


def built_stack(stage: Stage) -> Any:
    """A `Stack` of tests/support/stack.py, whose image is built. It is taken down with the stage."""
    job_image()
    support = import_module("tests.support.stack")  # by name, since the tests have no types to check
    support.require_compose()
    stack = support.Stack(uid=_USER).__enter__()

    def take_down() -> None:
        with redirect_stdout(io.StringIO()):  # it prints the services' logs
            stack.__exit__()

    stage.callback(take_down)
    stack.compose("build")
    return stack


class ComposeStack:
    """The running stack, with the home and the port of a deployment that has started nothing itself."""

    def __init__(self, stage: Stage, wakeline: Deployment) -> None:
        self._stack = stack = built_stack(stage)
        stack.env |= {"WAKELINE_HOME": str(wakeline.home.root), "WAKELINE_PORT": str(wakeline.port)}
        for path in (wakeline.home.root, *wakeline.home.root.rglob("*")):
            stack.give(path)
        stack.compose("up", "--detach", "--wait")

    def processes(self) -> list[psutil.Process]:
        found = []
        for container in self._stack.containers():
            _, *pids = self._stack.run("docker", "top", container["Id"], "-o", "pid").stdout.split()
            for pid in pids:
                with suppress(psutil.NoSuchProcess):  # a health check comes and goes
                    found.append(psutil.Process(int(pid)))
        return found
