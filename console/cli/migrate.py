"""`wakeline migrate hermes` and `migrate openclaw`, which bring that program's jobs, settings and files over.

The work is done in console/moving_in/migrate/.
"""

import os
from functools import partial
from itertools import zip_longest
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer.core import TyperCommand

from console.cli.confirming import AllowHost, approves_host, confirmed
from console.cli.help_text import examples
from console.cli.job_view import print_problems
from console.cli.migrate_view import PROGRAM_NAMES, print_activation, print_next_steps, print_plan
from console.cli.printing import JsonFlag, print_json, say
from console.cli.scope import profile_option
from gateway_bridge.public import Catalog
from wakeline.common.errors import BadInput, WakelineError
from wakeline.config.home import Home
from wakeline.operations.imports import ImportProblem
from wakeline.schedules import parse_zone

if TYPE_CHECKING:
    from console.moving_in.importers.host_access import HostAccess
    from console.moving_in.migrate.moving import Migration
    from console.moving_in.migrate.plan import MigrationPlan

commands = typer.Typer()


class _MigrateCommand(TyperCommand):
    """Typer has no option whose value may be left out, so a bare --activate gets an empty one."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        completed = []
        for word, following in zip_longest(args, args[1:], fillvalue="-"):
            if word == "--activate" and following.startswith("-"):
                completed.append("--activate=")
            else:
                completed.append(word)
        return super().parse_args(ctx, completed)


def migrate(
    ctx: typer.Context,
    folder: Annotated[
        str | None, typer.Argument(metavar="[DIR]", help="The other program's home. Default: its usual one.")
    ] = None,
    activate: Annotated[
        str | None,
        typer.Option(
            metavar="[JOB]",
            help="The step after the move: give all jobs, or this one, the state that they had before it. "
            "A job that would do something else here starts only if you name it.",
        ),
    ] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Show the plan, and change nothing.")] = False,
    yes: Annotated[
        bool, typer.Option("--yes", "-y", help="Do not ask before carrying the plan out.")
    ] = False,
    tz: Annotated[
        str | None,
        typer.Option(
            metavar="ZONE",
            help="The time zone of jobs that name none. Default: the other program's, else the profile's.",
        ),
    ] = None,
    keep_agent: Annotated[
        bool,
        typer.Option(
            "--keep-agent",
            help="Go on talking to that agent, and run the prompt jobs in it. Hermes gets a plugin, after asking.",
        ),
    ] = False,
    allow_host: AllowHost = False,
    as_json: JsonFlag = False,
) -> None:
    from console.moving_in.migrate.moving import Migration
    from console.moving_in.migrate.source_profile import profile_name

    # If the user wrote `--activate ~/.hermes`, Typer has taken the folder for the name of a job.
    if activate and not folder and "/" in activate and os.path.isdir(activate):
        folder, activate = activate, ""
    into = profile_option.get() or os.environ.get("WAKELINE_PROFILE")
    if into:
        into = profile_name(into)
    zone = None
    if tz is not None:
        if activate is not None:
            raise BadInput("--activate changes no zone", "Migrate again with --tz, and activate after that.")
        zone = parse_zone(tz)
    migration = Migration(ctx.info_name or "", folder, Home(), Catalog(), into, keep_agent, zone)
    if activate is None:
        failed = _move(migration, dry_run, yes, allow_host, as_json)
    else:
        failed = _activate(migration, activate, dry_run, allow_host, as_json)
    if failed:
        raise typer.Exit(1)


for _program, _name in PROGRAM_NAMES.items():
    commands.command(
        _program,
        cls=_MigrateCommand,
        help=f"Bring a whole {_name} home over. Its jobs arrive paused.",
        epilog=examples(
            f"wakeline migrate {_program} --dry-run",
            f"wakeline migrate {_program}",
            f"wakeline migrate {_program} --keep-agent",
            f"wakeline migrate {_program} --activate",
        ),
    )(migrate)


def _move(migration: "Migration", dry_run: bool, yes: bool, allow_host: bool, as_json: bool) -> bool:
    """Shows the plan for each profile, and carries it out. Returns whether a job was refused."""
    from console.cli import migrate_keep_agent
    from console.moving_in.migrate.moving import public

    plans = _plans(migration)
    if not as_json:
        for plan in plans:
            print_plan(plan)
        if migration.keeps_agent:
            migrate_keep_agent.print_plan(migration, plans)
    if not dry_run:
        allow_host = _confirm(_host_access(plans), allow_host, ask_to_go_on=not yes and not as_json)
        _carry_out(migration, plans, allow_host)

    warnings = _host_warnings(migration, plans, allow_host)
    if migration.keeps_agent and not dry_run:
        warnings += migrate_keep_agent.install_plugins(migration, plans, yes=yes, may_ask=not as_json)
    if as_json:
        report = public(plans)
        print_json(report | {"problems": [*map(vars, warnings), *report["problems"]]})
    else:
        print_problems(warnings)
        if dry_run:
            say("This is a dry run, and nothing was changed.")
        else:
            print_next_steps(migration, plans)
            if migration.keeps_agent:
                migrate_keep_agent.print_next_steps(migration, plans)
    return any(plan.report.failed for plan in plans) or any(each.severity == "error" for each in warnings)


def _plans(migration: "Migration") -> list["MigrationPlan"]:
    """A home that has been used may have jobs already, and the plan must know them also while Wakeline is stopped."""
    from console.up.borrowed_redis import borrowed_redis

    home = migration.home
    if not (home.has_private_redis and home.redis_url_file.exists()):
        return migration.plans()
    with borrowed_redis(home):
        return migration.plans()


def _host_access(plans: list["MigrationPlan"]) -> "HostAccess | None":
    """What the plans' jobs need of the host, and the settings do not allow yet."""
    from console.moving_in.migrate.moving import total_access

    return total_access([plan.access for plan in plans])


def _confirm(access: "HostAccess | None", allow_host: bool, *, ask_to_go_on: bool) -> bool:
    """Asks the owner at most one question. Returns whether jobs may use the host, or raises if told to stop."""
    if not ask_to_go_on:
        if access:
            return approves_host(access, allow_host=allow_host)
        return allow_host
    question = "Go on?"
    if access and not allow_host:
        question = f"{access.wanted}.\nGo on, and allow that?"
    answer = confirmed(question)
    if answer is False:
        raise WakelineError("nothing was changed")
    return allow_host or bool(answer)


def _carry_out(migration: "Migration", plans: list["MigrationPlan"], allow_host: bool) -> None:
    from console.moving_in.importers.host_access import settle_runtime
    from console.up.borrowed_redis import borrowed_redis

    with borrowed_redis(migration.home):
        plans[0].context.store.now()  # if Redis does not answer, this fails before any file is copied
        settle_runtime(migration.home)
        for plan in plans:
            if allow_host and (access := plan.access):
                access.grant()
            plan.carry_out()


def _host_warnings(
    migration: "Migration", plans: list["MigrationPlan"], allow_host: bool
) -> list[ImportProblem]:
    """Why jobs that need the host cannot run on it."""
    from console.moving_in.importers.compose import host_warnings

    where = str(migration.root)
    warnings = []
    access = _host_access(plans)
    if access and not allow_host:
        warnings.append(ImportProblem(where, access.refusal, "warning"))
    return warnings + host_warnings(where, [applied for plan in plans for applied in plan.report.applied])


def _activate(migration: "Migration", job: str, dry_run: bool, allow_host: bool, as_json: bool) -> bool:
    """Activates one job, or all of them if `job` is empty. Returns whether one was refused."""
    from console.moving_in.importers.compose import host_warnings
    from console.moving_in.importers.importing import FileImportReport
    from console.up.borrowed_redis import borrowed_redis
    from wakeline.operations.imports import Applied

    approve = partial(approves_host, allow_host=allow_host, dry_run=dry_run)
    with borrowed_redis(migration.home):
        outcomes = migration.activate(job or None, approve, dry_run=dry_run)
    problems = []
    for outcome in outcomes:
        if outcome.note and outcome.change == "refused":
            problems.append(ImportProblem(outcome.stored.job.name, outcome.note, "error"))
        elif outcome.note:
            problems.append(ImportProblem(outcome.stored.job.name, outcome.note, "warning"))
    applied = [Applied(outcome.stored, "unchanged") for outcome in outcomes]
    problems += host_warnings(str(migration.root), applied, reading=False)

    if as_json:
        report = FileImportReport(applied, problems).public()
        jobs = [
            shown | {"change": outcome.change}
            for shown, outcome in zip(report["jobs"], outcomes, strict=True)
        ]
        print_json({"jobs": jobs, "problems": report["problems"]})
    else:
        print_activation(
            migration, [(outcome.stored, outcome.change) for outcome in outcomes], problems, dry_run
        )
    return any(outcome.change == "refused" for outcome in outcomes)
