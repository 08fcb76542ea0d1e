"""`wakeline service install`, `show` and `remove`, which manage Wakeline as a systemd or launchd service.

The work is done in console/autostart/.
"""

from typing import TYPE_CHECKING

import typer

from console.cli.printing import JsonFlag, print_facts, print_json, say, warn
from wakeline.config.home import Home

if TYPE_CHECKING:
    from console.autostart.installing import ServiceReport

commands = typer.Typer()


def _print_report(report: "ServiceReport", as_json: bool) -> None:
    if as_json:
        print_json(report.model_dump(mode="json"))
        return
    if report.state == "absent":
        say("This home has no service. `wakeline service install` makes one.")
        return
    state: str = report.state
    if report.pid:
        state += f", pid {report.pid}"
    print_facts(
        {
            "Service": f"{report.name} ({report.manager})",
            "State": state,
            "Enabled": "yes" if report.enabled else "no",
            "File": report.file,
            "Variables": ", ".join(report.variables),
            "Log": report.log_command,
        }
    )
    for warning in report.warnings:
        warn(warning)


@commands.command()
def install(as_json: JsonFlag = False) -> None:
    """Have systemd or launchd run `wakeline up`, now and from boot. Run it again to update and restart it."""
    from console.autostart import installing

    report = installing.install(installing.init_system(Home()))
    _print_report(report, as_json)
    if report.state in ("failing", "stopped"):
        raise typer.Exit(1)


@commands.command()
def show(as_json: JsonFlag = False) -> None:
    """Show this home's service. Exits 0 only when it runs."""
    from console.autostart import installing

    report = installing.show(installing.init_system(Home()))
    _print_report(report, as_json)
    if report.state != "running":
        raise typer.Exit(1)


@commands.command()
def remove(as_json: JsonFlag = False) -> None:
    """Stop the service and remove it. Running jobs get `worker.grace` to finish. Jobs and history stay."""
    from console.autostart import installing

    init = installing.init_system(Home())
    removed = installing.remove(init)
    if as_json:
        print_json({"name": init.service.name, "removed": removed})
    elif removed:
        say(f"Removed {init.file}. No job runs until `wakeline up`.")
    else:
        say("This home has no service.")
