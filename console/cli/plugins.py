"""`plugins ...`, and the commands that plugins add. Nothing of a plugin is imported for any other command."""

import argparse
import sys
from contextlib import redirect_stdout
from typing import TYPE_CHECKING, Any

import typer
from typer.core import TyperGroup

from console.cli.printing import JsonFlag, clipped, print_json, print_table, say, warn
from console.cli.scope import current, profile_option
from wakeline.config.home import Profile, current_profile

if TYPE_CHECKING:
    from wakeline.plugins import Plugins

commands = typer.Typer()


class WithPluginCommands(TyperGroup):
    def resolve_command(self, ctx: Any, args: list[str]) -> Any:
        # While the shell completes a word, no plugin may run.
        if args[0] not in self.commands and not args[0].startswith("-") and not ctx.resilient_parsing:
            profile_option.set(ctx.params.get("profile"))
            _run_command(current().profile, args[0], args[1:])
        return super().resolve_command(ctx, args)


@commands.command("list")
def list_(ctx: typer.Context, as_json: JsonFlag = False) -> None:
    """List the profile's plugins, what they add, and their problems. It loads the enabled ones."""
    from wakeline.plugins.listing import list_plugins

    profile = current().profile
    plugins = _loaded(profile)
    with redirect_stdout(sys.stderr):
        found = list_plugins(profile, getattr(ctx.find_root().command, "commands", ()))
    own = [problem for listed in found for problem in listed.problems]
    if as_json:
        print_json([vars(listed) for listed in found])
    elif not found:
        say(f"There are no plugins in {profile.plugins}, and none is installed.")
    else:
        rows = []
        for p in found:
            adds = {
                "tools": p.tools,
                "hooks": p.hooks,
                "commands": p.cli_commands,
                "memory": p.memory_providers,
            }
            words = "; ".join(f"{what}: {', '.join(names)}" for what, names in adds.items() if names)
            rows.append([p.name, p.status, p.version, clipped(p.description, 80), words])
        print_table(["NAME", "STATUS", "VERSION", "ABOUT", "ADDS"], rows, wrap=["ABOUT", "ADDS"])
        if any(listed.status == "disabled" for listed in found):
            say(f"To use one, add it to `plugins.enabled` in {profile.config_file}.")
    for problem in dict.fromkeys([*own, *plugins.problems]):
        if not (as_json and problem in own):
            warn(problem)


def _loaded(profile: Profile) -> "Plugins":
    from wakeline.plugins import load_plugins

    # What a plugin prints as it loads must not spoil a command's output.
    with redirect_stdout(sys.stderr):
        return load_plugins(profile)


def _run_command(profile: Profile, name: str, args: list[str]) -> None:
    """Exits, unless no plugin has that command."""
    plugins = _loaded(profile)
    if name not in plugins.cli_commands:
        for problem in plugins.problems:  # the command may be that of a plugin which did not load
            warn(problem)
        return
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
