"""`wakeline mcp` and `wakeline flower`, which connect other programs to Wakeline."""

import signal
from typing import Annotated

import typer

from console.cli.scope import current_context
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
    """Serve Wakeline's tools to an MCP client on stdio. They are cronjob, pulse and runs; `up` has them at /mcp."""
    from console.mcp_server import serve_stdio
    from wakeline.operations.guest import Guest

    # The thread that reads standard input would hold up a KeyboardInterrupt until the next line.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    serve_stdio(Guest(current_context(), chat))


@commands.command()
def flower(
    port: Annotated[int, typer.Option(min=0, max=65535, metavar="N", help="The port to listen on.")] = 5555,
    host: Annotated[
        str, typer.Option(metavar="ADDRESS", help="Where to listen. 0.0.0.0 opens it to other machines.")
    ] = "127.0.0.1",
) -> None:
    """Run Celery's Flower on this home's workers. Its user is wakeline, and its password the dashboard's token."""
    from console.flower import run_flower
    from console.web.access import WebAccess

    home = Home()
    # In a home that has no Redis yet, `Store.of` raises the error that says so.
    url = home.redis_url() or Store.of(home).connection.url
    # This refuses a malformed URL. It does not connect, because Flower waits for a Redis that is down.
    Connection(url)
    address = host.strip().strip("[]") or "127.0.0.1"
    run_flower(url, WebAccess(home).token, address, port, start_process("flower"))
