"""Puts the commands of the other modules together into the `wakeline` command."""

from importlib import import_module
from typing import Annotated

import typer

from console.cli.help_text import BUILT_IN_COMMANDS, examples
from console.cli.root_command import RootCommand
from console.cli.scope import profile_option
from wakeline import __version__

# A new top-level command goes into one of these two tables, and into help_text.py and console/command_names.py.
# The modules of this folder that have top-level commands, with the names of those.
_SINGLE_COMMANDS = {
    "services": ("up", "serve", "beat", "bridge", "redis"),
    "dashboard": ("dashboard",),
    "health": ("status", "doctor"),
    "spend": ("spend",),
    "docs": ("docs",),
    "schema": ("schema",),
    "setup": ("setup",),
    "send": ("send",),
    "chat": ("chat",),
    "event": ("event",),
    "backups": ("backup", "restore"),
    "integrations": ("mcp", "flower"),
}
# The commands that have subcommands, each with its help and the modules that have the subcommands.
_GROUPS = {
    "cron": (
        "Create, change and run jobs.",
        (
            "cron_edit",
            "cron",
            "cron_check",
            "cron_hook",
            "cron_files",
            "cron_apply",
            "cron_history",
            "cron_approvals",
        ),
    ),
    "pulse": ("Manage wakes, in which the agent takes a turn in a chat unasked.", ("pulse",)),
    "runs": (
        "See runs and their output, and answer or cancel them.",
        ("runs", "logs", "questions"),
    ),
    "outbox": ("See, retry or drop the messages that have not been sent.", ("outbox",)),
    "profile": ("Create, choose and delete profiles.", ("profiles",)),
    "token": ("Make and revoke tokens with fewer rights.", ("tokens",)),
    "plugins": ("See the profile's plugins and the commands that they add.", ("plugins",)),
    "migrate": ("Move in from Hermes or OpenClaw.", ("migrate",)),
    "service": ("Keep Wakeline running, with systemd or launchd.", ("autostart",)),
}


def build_app(command: str | None = None, subcommand: str | None = None) -> typer.Typer:
    """The `wakeline` command. Given the name of one of its commands, it imports only what that one needs.

    That makes a short command start sooner, and saves each service the memory of all the others.
    """
    app = _root_app()
    if command == "--version":
        return app
    needs_all = command not in BUILT_IN_COMMANDS
    for module, names in _SINGLE_COMMANDS.items():
        if needs_all or command in names:
            app.add_typer(_commands_of(module))
    if needs_all or command == "worker":  # it is a command, and has subcommands too
        app.add_typer(_commands_of("workers"), name="worker")
    for name, (about, modules) in _GROUPS.items():
        if needs_all or command == name:
            group = typer.Typer(help=about, no_args_is_help=True)
            for commands in _subcommands(name, modules, subcommand):
                group.add_typer(commands)
            app.add_typer(group, name=name)
    return app


def _subcommands(group: str, modules: tuple[str, ...], wanted: str | None) -> list[typer.Typer]:
    """Only the wanted subcommand, if the group has it. Otherwise all of them."""
    # The module with the group's name has its everyday commands, so it is looked at first.
    for module in sorted(modules, key=lambda module: module != group):
        for command in _commands_of(module).registered_commands:
            if wanted == (command.name or getattr(command.callback, "__name__", "")):
                alone = typer.Typer()
                alone.registered_commands.append(command)
                return [alone]
    return [_commands_of(module) for module in modules]


def _commands_of(module: str) -> typer.Typer:
    commands: typer.Typer = import_module(f"console.cli.{module}").commands
    return commands


def _root_app() -> typer.Typer:
    return typer.Typer(
        cls=RootCommand,
        callback=_root_options,
        help="Runs your unattended jobs, and speaks only when there is something to say.",
        epilog=examples(
            "wakeline up",
            "wakeline cron create 'every 1h' --name disk --command 'df -h /'",
            "wakeline cron run disk --wait",
            "wakeline cron create --help",
        ),
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
    )


def _print_version(asked: bool) -> None:
    if asked:
        print(f"wakeline {__version__}")
        raise typer.Exit


def _root_options(
    profile: Annotated[
        str | None, typer.Option("-p", "--profile", metavar="NAME", help="The profile to use.")
    ] = None,
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    profile_option.set(profile)
