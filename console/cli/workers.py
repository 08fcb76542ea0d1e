"""`wakeline worker`, which runs a worker unless a subcommand follows."""

from typing import Annotated

import typer

from console.cli import draining, invitations
from console.worker_process import run_worker_process

commands = typer.Typer()
commands.add_typer(invitations.commands)
commands.add_typer(draining.commands)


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
    run_worker_process(queues, concurrency)
