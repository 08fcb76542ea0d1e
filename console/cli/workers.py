"""`worker`, which runs one unless a subcommand follows."""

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
from wakeline.model.job_fields import QueueName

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
            help="Default: WAKELINE_QUEUES, else any, this machine's name and, where the home is, default.",
        ),
    ] = None,
    concurrency: Annotated[
        int | None, typer.Option(min=1, max=1000, help="Commands that run at once.")
    ] = None,
) -> None:
    """Run jobs, or add and steer workers. Any number of workers may run."""
    if ctx.invoked_subcommand:
        return
    from worker.public import run_worker

    if queues is None:
        queues = os.environ.get("WAKELINE_QUEUES", "").strip() or None
    names = None if queues is None else validated(_WorkerOptions, {"queues": queues.split(",")}).queues
    flags = [f"--{name}={v}" for name, v in {"queues": queues, "concurrency": concurrency}.items() if v]
    with service_process("worker") as (home, stop):
        if contained():
            from console.up.first_start import prepare_sandbox

            prepare_sandbox(home.profile(DEFAULT_PROFILE))
        if run_worker(home, Catalog(), names, concurrency, stop):
            os.execv(sys.executable, [*own_command("worker"), *flags])
