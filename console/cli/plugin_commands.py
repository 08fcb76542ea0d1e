"""Runs the commands that plugins add."""

import argparse
import sys
from contextlib import redirect_stdout
from typing import TYPE_CHECKING, NoReturn

import typer

from wakeline.config.home import Profile, current_profile

if TYPE_CHECKING:
    from wakeline.plugins import Plugins


def load_quietly(profile: Profile) -> "Plugins":
    """Loads the profile's plugins. What they print meanwhile goes to stderr, so that it spoils no output."""
    from wakeline.plugins import load_plugins

    with redirect_stdout(sys.stderr):
        return load_plugins(profile)


def run_plugin_command(profile: Profile, plugins: "Plugins", name: str, args: list[str]) -> NoReturn:
    """Exits with the number that the command returns, or else with 0."""
    plugin, command = plugins.cli_commands[name]
    parser = argparse.ArgumentParser(
        f"wakeline {name}",
        description=command.description or command.help,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    current_profile.set(profile)

    def run() -> object:
        if command.setup:
            command.setup(parser)
        given = parser.parse_args(args)
        handler = getattr(given, "func", None) or command.handler
        if handler is None:
            parser.print_help(sys.stderr)
            return 2
        return handler(given)

    result = plugin.host.command(f"command {name}", run)
    raise typer.Exit(result if type(result) is int else 0)
