"""`wakeline profile create`, `list`, `use` and `delete`. They work even if the active profile is gone."""

import os
import sys
from typing import Annotated

import typer

from console.cli.help_text import examples
from console.cli.printing import JsonFlag, print_json, print_table, say, warn
from console.cli.scope import profile_option
from gateway_bridge.public import Catalog
from wakeline.common.errors import BadInput, WakelineError
from wakeline.config.home import Home, command_for
from wakeline.operations import profiles
from wakeline.operations.context import Context

commands = typer.Typer()


def _complete_profile(incomplete: str) -> list[str]:
    return [profile.name for profile in Home().profiles() if profile.name.startswith(incomplete)]


NameArgument = Annotated[
    str, typer.Argument(metavar="NAME", help="A profile.", autocompletion=_complete_profile)
]


@commands.command(epilog=examples("wakeline profile create work", "wakeline -p work cron list"))
def create(
    name: Annotated[str, typer.Argument(metavar="NAME", help="Letters, digits, - and _.")],
    clone_all: Annotated[
        str | None,
        typer.Option(
            metavar="FROM",
            help="Copy this profile, without its .env, logs and history. Its jobs are copied paused.",
            autocompletion=_complete_profile,
        ),
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Make a profile, empty or as a copy of another."""
    home = Home()
    if clone_all is None:
        made = profiles.create_profile(home, name)
    else:
        source = profiles.find_profile(home, clone_all)
        made = profiles.clone_profile(Context(source, Catalog()), name)
    profile = made.profile
    if as_json:
        print_json(made.public())
        return
    say(f"Made profile {profile.name} in {profile.root}.")
    paused = [stored for stored in made.jobs if stored.state == "paused"]
    if paused:
        say(
            f"Jobs copied paused: {len(paused)}. Start one with `{command_for(profile.name)} cron resume JOB`."
        )
    say(f"Use it with `-p {profile.name}`, or from now on with `wakeline profile use {profile.name}`.")
    for warning in made.warnings:
        warn(warning)


@commands.command("list")
def list_(as_json: JsonFlag = False) -> None:
    """List the profiles. A star marks the one that commands act on."""
    home = Home()
    found = profiles.list_profiles(home, profile_option.get())
    if as_json:
        print_json([listed.public() for listed in found])
    else:
        rows = []
        for listed in found:
            star = "*" if listed.active else ""
            job_count = "?" if listed.jobs is None else listed.jobs
            rows.append([star, listed.profile.name, job_count, listed.profile.root])
        print_table(["", "NAME", "JOBS", "PATH"], rows)
    if not any(listed.active for listed in found):
        gone = profiles.active_name(home, profile_option.get())
        fix = "Choose one with `wakeline profile use NAME`"
        if _profile_variable() == gone:
            fix = "Unset WAKELINE_PROFILE"
        warn(f"The active profile, {gone}, does not exist. {fix}.")


@commands.command()
def use(name: NameArgument, as_json: JsonFlag = False) -> None:
    """Make a profile the one that commands act on from now on."""
    profile = profiles.use_profile(Home(), name)
    if as_json:
        print_json({"name": profile.name, "path": str(profile.root)})
    else:
        say(f"Commands now act on profile {profile.name}.")
    if _profile_variable() not in ("", profile.name):
        warn(f"WAKELINE_PROFILE is {_profile_variable()} here, and comes first until you unset it.")


@commands.command()
def delete(
    name: NameArgument,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask.")] = False,
    as_json: JsonFlag = False,
) -> None:
    """Delete a profile's folder, jobs, runs and waiting messages."""
    home = Home()
    profile = profiles.deletable(home, name)
    if not yes:
        what = (
            f"{profile.root} with its workspace and .env, and the jobs, runs and messages of {profile.name}"
        )
        if not sys.stdin.isatty():
            raise BadInput(f"this deletes {what}", "Add --yes if you mean it.")
        if not typer.confirm(f"Delete {what}?", err=True):
            raise WakelineError("nothing was deleted")
    done = profiles.delete_profile(home, name)
    if as_json:
        print_json(done.public())
        return
    counts = ", ".join(f"{what}: {count}" for what, count in vars(done.removed).items())
    say(f"Deleted profile {profile.name} ({counts}).")
    if done.was_active:
        say("Commands now act on the default profile.")
    for warning in done.warnings:
        warn(warning)


def _profile_variable() -> str:
    return os.environ.get("WAKELINE_PROFILE", "").lower()
