"""The tree of commands."""

from typing import Annotated

import typer

from console.cli import (
    autostart,
    backups,
    chats,
    cron,
    cron_edit,
    cron_files,
    health,
    migrate,
    outbox,
    outsiders,
    plugins,
    profiles,
    pulse,
    runs,
    services,
    talk,
    workers,
)
from console.cli.scope import profile_option
from wakeline import __version__

_TAKE_ANY_TEXT = ("--arg", "--args", "--command", "--text", "--name", "--message", "-m")

app = typer.Typer(
    cls=plugins.WithPluginCommands,
    help="Runs your unattended jobs, and speaks only when there is something to say.",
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
    """Lets -p stand anywhere, except where it may be another option's value."""
    for index, word in enumerate(args):
        if word == "--":
            break
        if index and args[index - 1] in _TAKE_ANY_TEXT:
            continue
        if word.startswith("--profile="):
            return [word, *args[:index], *args[index + 1 :]]
        if word in ("-p", "--profile") and args[index + 1 :]:
            return [word, args[index + 1], *args[:index], *args[index + 2 :]]
    return args


def _group(name: str, about: str, *parts: typer.Typer) -> None:
    group = typer.Typer(help=about, no_args_is_help=True)
    for part in parts:
        group.add_typer(part)
    app.add_typer(group, name=name)


app.add_typer(services.commands)
app.add_typer(workers.commands, name="worker")
app.add_typer(health.commands)
app.add_typer(chats.commands)
app.add_typer(talk.commands)
app.add_typer(backups.commands)
app.add_typer(outsiders.commands)
_group("cron", "Create, change and run jobs.", cron_edit.commands, cron.commands, cron_files.commands)
_group("pulse", "Add and steer wakes.", pulse.commands)
_group("runs", "See and cancel runs.", runs.commands)
_group("outbox", "See the messages that wait or are dead.", outbox.commands)
_group("profile", "Create, choose and delete profiles.", profiles.commands)
_group("plugins", "See the profile's plugins and the commands that they add.", plugins.commands)
_group("migrate", "Move in from Hermes or OpenClaw.", migrate.commands)
_group("service", "Keep Wakeline running, with systemd or launchd.", autostart.commands)
