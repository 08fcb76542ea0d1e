"""`wakeline schema`, which prints the JSON Schema of job files or of settings."""

from typing import Annotated

import typer

from console.cli.help_text import examples
from console.cli.printing import print_json
from wakeline.common.errors import BadInput, quoted

commands = typer.Typer()


@commands.command(epilog=examples("wakeline schema jobs", "wakeline schema settings"))
def schema(
    what: Annotated[str, typer.Argument(help="jobs for a job file, or settings for config.yaml.")],
    as_json: Annotated[bool, typer.Option("--json", help="The output is JSON in any case.")] = True,
) -> None:
    """Print a JSON Schema for your editor. Needs no Redis."""
    from console.reference.json_schemas import SCHEMAS

    if what not in SCHEMAS:
        raise BadInput(f"there is no schema {quoted(what)}", f"Give {' or '.join(SCHEMAS)}.")
    print_json(SCHEMAS[what]())
