"""`wakeline worker drain` and `worker resume`, which stop a worker from taking new runs and let it go on."""

from typing import Annotated

import typer

from console.cli.printing import JsonFlag, print_json, say
from console.cli.scope import current_context
from wakeline.config.home import machine_name
from wakeline.operations import workers

commands = typer.Typer()
_Worker = Annotated[
    str | None,
    typer.Argument(metavar="WORKER", help="A worker's id, or a machine's name. Default: this machine."),
]


def _set_drained(reference: str | None, drained: bool, as_json: bool) -> None:
    found = workers.set_drained(current_context(), reference or machine_name(), drained)
    if as_json:
        print_json([worker.model_dump(mode="json") for worker in found])
        return
    for worker in found:
        if drained:
            undo = f"`wakeline worker resume {worker.machine}`"
            say(f"Worker {worker.id} takes no new runs until {undo}. Still running: {worker.running or 0}.")
        else:
            say(f"Worker {worker.id} takes runs.")


@commands.command()
def drain(worker: _Worker = None, as_json: JsonFlag = False) -> None:
    """Let a worker finish its runs and take no new ones. It stays drained after a restart."""
    _set_drained(worker, True, as_json)


@commands.command()
def resume(worker: _Worker = None, as_json: JsonFlag = False) -> None:
    """Let a drained worker take runs again."""
    _set_drained(worker, False, as_json)
