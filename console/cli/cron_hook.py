"""`wakeline cron hook`, which prints the secret URL of a hook or a ping."""

from typing import Annotated

import typer

from console.cli.help_text import examples
from console.cli.printing import JsonFlag, print_json, say, shown_time, warn
from console.cli.scope import JobArgument, current_context
from wakeline.operations import hooks, jobs

commands = typer.Typer()


@commands.command(epilog=examples("wakeline cron hook deploy", "wakeline cron hook deploy --rotate"))
def hook(
    job: JobArgument,
    rotate: Annotated[
        bool, typer.Option("--rotate", help="Make a new URL. The old one stops working.")
    ] = False,
    as_json: JsonFlag = False,
) -> None:
    """Print the secret URL of a hook or a ping."""
    context = current_context()
    address = hooks.hook_address(context, jobs.find_job(context, job).job, rotate=rotate)
    if as_json:
        print_json(address.model_dump(mode="json"))
        return
    say(address.url or address.path)
    if address.url is None:
        warn("No web server has run in this home, so this is only the URL's path.")
    if address.turned_away_at:
        warn(f"A request was turned away at {shown_time(address.turned_away_at)}: {address.turned_away_why}.")
