"""`wakeline worker`, which runs a worker unless a subcommand follows."""

import os
import sys
from typing import Annotated

import typer

from console.cli import draining, invitations
from console.processes import own_command, service_process
from gateway_bridge.public import Catalog
from wakeline.common.containment import contained
from wakeline.common.fields import Fields, validated
from wakeline.config.home import DEFAULT_PROFILE
from wakeline.model.field_types import QueueName

commands = typer.Typer()
commands.add_typer(invitations.commands)
commands.add_typer(draining.commands)


class _WorkerOptions(Fields):
    queues: tuple[QueueName, ...]


@commands.callback(invoke_without_command=True)
def worker(
    ctx: typer.Context,
    queues: Annotated[
        str | None,
        typer.Option(
            metavar="A,B",
            help="The queues to serve. Default: WAKELINE_QUEUES, or else `any`, this machine's name and, "
            "on the machine that holds the home, `default`.",
        ),
    ] = None,
    concurrency: Annotated[
        int | None, typer.Option(min=1, max=1000, metavar="N", help="How many commands run at once.")
    ] = None,
) -> None:
    """Run a worker, or add and drain other machines' workers. Any number of workers may run."""
    if ctx.invoked_subcommand:
        return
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
