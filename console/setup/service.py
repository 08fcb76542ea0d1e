"""The last part of `setup`: offers to install Wakeline as a systemd or launchd service."""

import sys

import typer

from console.autostart.installing import init_system
from console.cli.autostart import install
from console.cli.printing import say
from wakeline.common.errors import WakelineError
from wakeline.config.home import Home


def offer_service(home: Home) -> None:
    try:
        init = init_system(home)
    except WakelineError:  # as in a container
        return
    if init.file.exists():
        return
    say()
    # Only a terminal is asked. In a script, a spare answer to an earlier question must not install anything.
    if sys.stdin.isatty() and typer.confirm(
        f"Keep Wakeline running, as a {init.name} service?", default=True
    ):
        install()
    else:
        say("`wakeline service install` keeps Wakeline running, also after a restart of this machine.")
