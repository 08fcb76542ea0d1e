"""Commands that serve other programs: `mcp` and `flower`."""

import signal
from typing import Annotated

import typer

from console.cli.scope import current
from console.processes import start_process
from wakeline.config.home import Home
from wakeline.store import Store
from wakeline.store.connection import Connection

commands = typer.Typer()


@commands.command()
def mcp(
    chat: Annotated[
        str, typer.Option(metavar="TARGET", help="Where its jobs and wakes speak. Default: the home channel.")
    ] = "origin",
) -> None:
    """Serve the cronjob, pulse and runs tools to an MCP client on stdio. `up` serves them at /mcp too."""
    from console.mcp_server import serve_stdio
    from wakeline.operations.guest import Guest

    # The thread that reads standard input would hold up a KeyboardInterrupt until the next line.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    serve_stdio(Guest(current(), chat))


@commands.command()
def flower(
    port: Annotated[int, typer.Option(min=0, max=65535)] = 5555,
    host: Annotated[str, typer.Option(metavar="ADDRESS", help="0.0.0.0 opens it to others.")] = "127.0.0.1",
) -> None:
    """Run Celery's Flower on this home's workers. Its user is wakeline, and its password the dashboard's token."""
    from console.flower import run_flower
    from console.web.access import WebAccess

    home = Home()
    url = home.redis_url() or Store.of(home).connection.url  # which says that there is no Redis yet
    Connection(url)  # refuses a URL that is not one; a Redis that is only away is waited for
    address = host.strip().strip("[]") or "127.0.0.1"
    run_flower(url, WebAccess(home).token, address, port, start_process("flower"))
