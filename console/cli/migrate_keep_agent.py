"""The part of `wakeline migrate --keep-agent` that concerns the agent's own home: asking, installing, and advice."""

import json
import shlex
import sys
from typing import TYPE_CHECKING

from console.cli.confirming import confirmed
from console.cli.printing import say
from console.moving_in.keep_agent.hermes_install import PluginInstall
from wakeline.common.containment import contained
from wakeline.common.errors import WakelineError
from wakeline.operations.imports import ImportProblem

if TYPE_CHECKING:
    from console.moving_in.migrate.moving import Migration
    from console.moving_in.migrate.plan import MigrationPlan


def _installs(migration: "Migration", plans: list["MigrationPlan"]) -> list[PluginInstall]:
    if migration.program != "hermes":
        return []
    return [PluginInstall(plan.source_profile.source, plan.context) for plan in plans]


def print_plan(migration: "Migration", plans: list["MigrationPlan"]) -> None:
    for install in _installs(migration, plans):
        say("In Hermes, if you agree, it will:")
        for step in install.steps():
            say(f"  - {step}")
        say()


def install_plugins(
    migration: "Migration", plans: list["MigrationPlan"], *, yes: bool, may_ask: bool
) -> list[ImportProblem]:
    """Installs the Hermes plugin if the owner says yes. Returns why it is not installed, where it is not."""
    installs = _installs(migration, plans)
    if not installs:
        return []
    where = str(migration.root)
    if contained():
        message = (
            "Hermes could not start Wakeline in this container, so its plugin needs a native installation."
        )
        return [ImportProblem(where, message, "warning")]
    if not (yes or (may_ask and confirmed(f"Install Wakeline's plugin in {where}, as the plan says?"))):
        message = (
            "Nothing was changed there, so Hermes has no plugin of Wakeline's, and its API may be off. "
            "To set both up, run this command again with --yes."
        )
        return [ImportProblem(where, message, "warning")]
    problems = []
    for install in installs:
        try:
            install.carry_out()
        except WakelineError as error:
            problems.append(ImportProblem(str(install.root), str(error)))
    return problems


def print_next_steps(migration: "Migration", plans: list["MigrationPlan"]) -> None:
    if migration.program == "hermes":
        say("Before those steps, run `hermes gateway restart`. `wakeline doctor` then tries the connection.")
        return
    arguments = ["-P", "-m", "console", "-p", plans[0].context.profile.name, "mcp"]
    server = {
        "command": sys.executable,
        "args": arguments,
        "env": {"WAKELINE_HOME": str(migration.home.root)},
    }
    say("Before those steps, switch OpenClaw's API on and give it Wakeline's tools:")
    # Newer versions refuse to change their settings while the gateway runs.
    say("  openclaw gateway stop")
    say("  openclaw config set gateway.http.endpoints.chatCompletions.enabled true")
    say(f"  openclaw mcp set wakeline {shlex.quote(json.dumps(server))}")
    say("  openclaw gateway start")
    say("`wakeline doctor` then tries the connection.")
