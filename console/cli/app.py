"""Puts the commands of the other modules together into the `wakeline` command."""

from typing import Annotated

import typer

from console.cli import (
    autostart,
    backups,
    chat,
    cron,
    cron_edit,
    cron_files,
    dashboard,
    docs,
    event,
    health,
    integrations,
    migrate,
    outbox,
    plugins,
    profiles,
    pulse,
    runs,
    send,
    services,
    setup,
    workers,
)
from console.cli.help_text import examples
from console.cli.root_command import RootCommand
from console.cli.scope import profile_option
from wakeline import __version__

# The value of these options may be any text, even `-p`.
_TAKE_ANY_TEXT = ("--arg", "--args", "--command", "--text", "--name", "--message", "-m")

app = typer.Typer(
    cls=RootCommand,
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


@app.callback()
def options(
    profile: Annotated[
        str | None, typer.Option("-p", "--profile", metavar="NAME", help="The profile to use.")
    ] = None,
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    profile_option.set(profile)


def hoist_profile(args: list[str]) -> list[str]:
    """Moves `-p NAME` to the front, where Typer expects it, so that users can write it anywhere."""
    for index, word in enumerate(args):
        before, after = args[:index], args[index + 1 :]
        if word == "--":
            break
        if before and before[-1] in _TAKE_ANY_TEXT:
            continue
        if word.startswith("--profile="):
            return [word, *before, *after]
        if word in ("-p", "--profile") and after:
            name, *rest = after
            return [word, name, *before, *rest]
    return args


def _add_group(name: str, about: str, *parts: typer.Typer) -> None:
    group = typer.Typer(help=about, no_args_is_help=True)
    for part in parts:
        group.add_typer(part)
    app.add_typer(group, name=name)


# A new top-level command also goes into help_text.py and console/command_names.py.
for _module in (services, dashboard, health, docs, setup, send, chat, event, backups, integrations):
    app.add_typer(_module.commands)
app.add_typer(workers.commands, name="worker")
_add_group("cron", "Create, change and run jobs.", cron_edit.commands, cron.commands, cron_files.commands)
_add_group("pulse", "Manage wakes, in which the agent takes a turn in a chat unasked.", pulse.commands)
_add_group("runs", "See past runs and their output, or cancel one.", runs.commands)
_add_group("outbox", "See, retry or drop the messages that have not been sent.", outbox.commands)
_add_group("profile", "Create, choose and delete profiles.", profiles.commands)
_add_group("plugins", "See the profile's plugins and the commands that they add.", plugins.commands)
_add_group("migrate", "Move in from Hermes or OpenClaw.", migrate.commands)
_add_group("service", "Keep Wakeline running, with systemd or launchd.", autostart.commands)
