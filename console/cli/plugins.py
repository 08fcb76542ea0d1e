"""`wakeline plugins list`, which shows the profile's plugins, what they add, and their problems."""

import sys
from contextlib import redirect_stdout
from typing import TYPE_CHECKING

import typer

from console.cli.help_text import BUILT_IN_COMMANDS
from console.cli.plugin_commands import load_quietly
from console.cli.printing import JsonFlag, clipped, print_json, print_table, say, warn
from console.cli.scope import current_context
from console.command_names import ADDED_AFTER_FIRST_RELEASE
from wakeline.config.home import Profile

if TYPE_CHECKING:
    from wakeline.plugins.listing import PluginListing

commands = typer.Typer()


@commands.command("list")
def list_(as_json: JsonFlag = False) -> None:
    """List the profile's plugins, what they add, and their problems. It loads the enabled ones."""
    from wakeline.plugins.listing import list_plugins

    profile = current_context().profile
    plugins = load_quietly(profile)
    with redirect_stdout(sys.stderr):
        listings = list_plugins(profile, BUILT_IN_COMMANDS - ADDED_AFTER_FIRST_RELEASE)
    listed_problems = [problem for listing in listings for problem in listing.problems]
    if as_json:
        print_json([vars(listing) for listing in listings])
        warnings = [problem for problem in plugins.problems if problem not in listed_problems]
    else:
        _print_plugins(profile, listings)
        warnings = [*listed_problems, *plugins.problems]
    for warning in dict.fromkeys(warnings):
        warn(warning)


def _print_plugins(profile: Profile, listings: list["PluginListing"]) -> None:
    if not listings:
        say(f"There are no plugins in {profile.plugins}, and none is installed.")
        return
    rows = (
        [listing.name, listing.status, listing.version, clipped(listing.description, 80), _additions(listing)]
        for listing in listings
    )
    print_table(["NAME", "STATUS", "VERSION", "ABOUT", "ADDS"], rows, wrap=["ABOUT", "ADDS"])
    if any(listing.status == "disabled" for listing in listings):
        say(f"To use one, add it to `plugins.enabled` in {profile.config_file}.")


def _additions(listing: "PluginListing") -> str:
    additions = {
        "tools": listing.tools,
        "hooks": listing.hooks,
        "commands": listing.cli_commands,
        "memory": listing.memory_providers,
    }
    return "; ".join(f"{what}: {', '.join(names)}" for what, names in additions.items() if names)
