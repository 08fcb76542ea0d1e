"""Runs a worker in this process, for `wakeline worker` and for `up`."""

import os
import sys

from console.processes import own_command, service_process
from gateway_bridge.public import Catalog
from wakeline.common.containment import contained
from wakeline.common.fields import Fields, validated
from wakeline.config.home import DEFAULT_PROFILE
from wakeline.model.field_types import QueueName


class _WorkerOptions(Fields):
    queues: tuple[QueueName, ...]


def run_worker_process(queues: str | None = None, concurrency: int | None = None) -> None:
    from worker.public import run_worker

    if queues is None:
        queues = os.environ.get("WAKELINE_QUEUES", "").strip() or None
    queue_names = None
    if queues is not None:
        queue_names = validated(_WorkerOptions, {"queues": queues.split(",")}).queues
    with service_process("worker") as (home, stop):
        if contained():  # under docker compose there is no `up` to do this
            from console.up.first_start import prepare_sandbox

            prepare_sandbox(home.profile(DEFAULT_PROFILE))
        must_restart = run_worker(home, Catalog(), queue_names, concurrency, stop)
        if must_restart:
            _restart(queues, concurrency)


def _restart(queues: str | None, concurrency: int | None) -> None:
    command = own_command("worker")
    if queues:
        command.append(f"--queues={queues}")
    if concurrency:
        command.append(f"--concurrency={concurrency}")
    os.execv(sys.executable, command)
