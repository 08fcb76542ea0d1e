"""The commands that run until they are stopped: `wakeline up`, `serve`, `beat`, `bridge` and `redis`."""

from contextlib import closing
from typing import Annotated

import typer

from console.cli.help_text import examples
from console.processes import service_process
from gateway_bridge.public import Catalog, run_bridge

commands = typer.Typer()

_Port = Annotated[
    int | None,
    typer.Option(
        min=0,
        max=65535,
        metavar="N",
        help="The dashboard's port. Default: WAKELINE_PORT, else 8750 or a free one.",
    ),
]
_Host = Annotated[
    str | None,
    typer.Option(metavar="ADDRESS", help="Where to listen. Default: WAKELINE_HOST, else 127.0.0.1."),
]


@commands.command(epilog=examples("wakeline up", "wakeline up --port 9000"))
def up(port: _Port = None, host: _Host = None) -> None:
    """Run everything on this machine, in the foreground. A service that dies is started again."""
    from console.up.supervisor import Supervisor

    with service_process("up") as (home, stop):
        Supervisor(home, stop).run(host, port)


@commands.command()
def serve(port: _Port = None, host: _Host = None) -> None:
    """Serve the dashboard, the API and the metrics. `up` does this too."""
    from console.web.servers import Servers

    with service_process("serve") as (home, stop), closing(Servers(home, host, port)) as server:
        server.start()
        stop.wait()


@commands.command()
def beat() -> None:
    """Queue a run for each job that is due. Any number of beats may run."""
    from beat.public import run_beat

    with service_process("beat") as (home, stop):
        run_beat(home, Catalog(), stop)


@commands.command()
def bridge() -> None:
    """Send and receive chat messages, and write the records of runs. Any number of bridges may run."""
    with service_process("bridge") as (home, stop):
        run_bridge(home, stop)


@commands.command()
def redis() -> None:
    """Run the home's private Redis alone."""
    from console.up.redis_child import run_redis_alone

    with service_process("redis") as (home, stop):
        run_redis_alone(home, stop)
