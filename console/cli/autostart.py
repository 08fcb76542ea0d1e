"""`service`. Each command imports what it needs only then."""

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
    elif report.state == "absent":
        say("This home has no service. `wakeline service install` makes one.")
    else:
        print_facts(
            {
                "Service": f"{report.name} ({report.manager})",
                "State": report.state + (f", pid {report.pid}" if report.pid else ""),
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
    raise typer.Exit(0 if report.state == "running" else 1)


@commands.command()
def remove(as_json: JsonFlag = False) -> None:
    """Stop the service, once running jobs have had their grace, and remove it. Jobs and history stay."""
    from console.autostart import installing

    init = installing.init_system(Home())
    removed = installing.remove(init)
    if as_json:
        print_json({"name": init.launch.name, "removed": removed})
    else:
        say(
            f"Removed {init.file}. No job runs until `wakeline up`."
            if removed
            else "This home has no service."
        )
