"""Commands that run until they are stopped. Each imports its service only then."""

import re
from contextlib import closing
from typing import Annotated

import typer

from console.cli.printing import JsonFlag, print_json, say
from console.processes import service_process
from gateway_bridge.public import Catalog, run_bridge
from wakeline.common.errors import BadInput, WakelineError, quoted
from wakeline.config.home import Home

commands = typer.Typer()

_Port = Annotated[
    int | None,
    typer.Option(min=0, max=65535, metavar="N", help="Default: WAKELINE_PORT, else 8750 or a free one."),
]
_Host = Annotated[
    str | None,
    typer.Option(metavar="ADDRESS", help="Where to listen. Default: WAKELINE_HOST, else 127.0.0.1."),
]


@commands.command()
def up(port: _Port = None, host: _Host = None) -> None:
    """Run everything on this machine, in the foreground. A service that dies is started again."""
    from console.up.supervisor import Supervisor

    with service_process("up") as (home, stop):
        Supervisor(home, stop).run(host, port)


@commands.command()
def serve(port: _Port = None, host: _Host = None) -> None:
    """Serve the dashboard, the API and the metrics. `up` does this too."""
    from console.web.server import WebServer

    with service_process("serve") as (home, stop), closing(WebServer(home, host, port)) as server:
        server.start()
        stop.wait()


@commands.command()
def dashboard(
    url: Annotated[
        str | None, typer.Option("--url", metavar="URL", help="Its address, behind a proxy or a tunnel.")
    ] = None,
    token: Annotated[bool, typer.Option("--token", help="Print the API's token instead.")] = False,
    as_json: JsonFlag = False,
) -> None:
    """Print a link that logs you in to the dashboard. It works for 24 hours."""
    from console.web.access import WebAccess
    from console.web.address import last_url

    home = Home()
    access = WebAccess(home, as_client=True)
    if token:
        print_json({"token": access.token}) if as_json else say(access.token)
        return
    if url and not re.fullmatch(r"https?://[^/?#\s]+/?", url):
        raise BadInput(
            f"{quoted(url)} is not a server's address", "Write it like https://nas.lan.", field="--url"
        )
    url = url or last_url(home)
    if url is None:
        raise WakelineError(f"no dashboard has been served from {home.root}", "Run `wakeline up`.")
    link = access.login_link(url)
    print_json({"url": url, "login_url": link}) if as_json else say(link)


@commands.command()
def beat() -> None:
    """Turn due slots into runs. Any number of beats may run."""
    from beat.public import run_beat

    with service_process("beat") as (home, stop):
        run_beat(home, Catalog(), stop)


@commands.command()
def bridge() -> None:
    """Write records and send messages. Any number of bridges may run."""
    with service_process("bridge") as (home, stop):
        run_bridge(home, stop)


@commands.command()
def redis() -> None:
    """Run the home's private Redis alone, as docker compose does."""
    from console.up.redis_child import run_redis_alone

    with service_process("redis") as (home, stop):
        run_redis_alone(home, stop)
