"""`migrate hermes` and `migrate openclaw`."""

import os
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer.core import TyperCommand

from console.cli.approval import AllowHost, approves_host, confirmed
from console.cli.cron_files import print_problems
from console.cli.job_view import print_jobs
from console.cli.printing import JsonFlag, print_json, say
from console.cli.scope import profile_option
from gateway_bridge.public import Catalog
from wakeline.common.errors import WakelineError
from wakeline.config.home import Home
from wakeline.operations.imports import ImportProblem

if TYPE_CHECKING:
    from console.moving_in.migrate.moving import Migration
    from console.moving_in.migrate.plan import MigrationPlan

commands = typer.Typer()
_NAMES = {"hermes": "Hermes", "openclaw": "OpenClaw"}


class _OptionalJob(TyperCommand):
    """Typer has no option whose value may be left out, so a bare --activate gets an empty one."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        following = [*args[1:], "-"]
        bare = [a == "--activate" and b.startswith("-") for a, b in zip(args, following, strict=False)]
        return super().parse_args(ctx, [f"{a}=" if empty else a for a, empty in zip(args, bare, strict=True)])


def migrate(
    ctx: typer.Context,
    folder: Annotated[
        str | None, typer.Argument(metavar="[DIR]", help="Its home. Default: the usual one.")
    ] = None,
    activate: Annotated[
        str | None,
        typer.Option(
            metavar="[JOB]", help="Afterwards: give all jobs, or this one, the state that they had."
        ),
    ] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Show the plan, and change nothing.")] = False,
    yes: Annotated[
        bool, typer.Option("--yes", "-y", help="Do not ask before carrying the plan out.")
    ] = False,
    allow_host: AllowHost = False,
    as_json: JsonFlag = False,
) -> None:
    from console.moving_in.migrate.moving import Migration
    from console.moving_in.migrate.source_profile import profile_name

    if activate and not folder and "/" in activate and os.path.isdir(activate):
        folder, activate = activate, ""
    into = profile_option.get() or os.environ.get("WAKELINE_PROFILE")
    migration = Migration(ctx.info_name or "", folder, Home(), Catalog(), into and profile_name(into))
    if activate is None:
        failed = _move(migration, dry_run, yes, allow_host, as_json)
    else:
        failed = _activate(migration, activate, dry_run, allow_host, as_json)
    raise typer.Exit(1 if failed else 0)


for _program, _name in _NAMES.items():
    commands.command(
        _program,
        cls=_OptionalJob,
        help=f"Bring a whole {_name} home over. It is only read, and its jobs arrive paused.",
    )(migrate)


def _move(migration: "Migration", dry_run: bool, yes: bool, allow_host: bool, as_json: bool) -> bool:
    from console.moving_in.importers.compose import host_warnings
    from console.moving_in.importers.host_access import settle_runtime
    from console.moving_in.migrate.moving import public, total_access
    from console.up.borrowed_redis import borrowed_redis

    plans, name = migration.plans(), _NAMES[migration.program]
    access = total_access([plan.access for plan in plans])
    if not as_json:
        for plan in plans:
            _print_plan(plan)
    if not dry_run:
        if not yes and not as_json:
            also = f"{access.wanted}.\nGo on, and allow that?" if access and not allow_host else "Go on?"
            answer = confirmed(also)
            if answer is False:
                raise WakelineError("nothing was changed")
            allow_host = allow_host or bool(answer)
        elif access and not allow_host:
            allow_host = approves_host(access)
        with borrowed_redis(migration.home):
            plans[0].context.store.now()
            settle_runtime(migration.home)
            for plan in plans:
                if allow_host and (needed := plan.access):
                    needed.grant()
                plan.carry_out()
        access = total_access([plan.access for plan in plans])
    refusal = (
        [ImportProblem(str(migration.root), access.refusal, "warning")] if access and not allow_host else []
    )
    refusal += host_warnings(str(migration.root), [each for plan in plans for each in plan.report.applied])
    if as_json:
        found = public(plans)
        print_json(found | {"problems": [*map(vars, refusal), *found["problems"]]})
    else:
        print_problems(refusal)
        say("This is a dry run, and nothing was changed." if dry_run else _next_steps(migration, plans, name))
    return any(plan.report.failed for plan in plans)


def _print_plan(plan: "MigrationPlan") -> None:
    say(f"Profile {plan.source_profile.profile}, from {plan.source_profile.source}")
    files = [f"{part} ({count})" for part, count in plan.copies.counts().items()]
    for label, parts in (("Files", files), ("Settings", plan.sections), ("Variables", plan.variables)):
        say(f"  {label}: {', '.join(parts) or 'nothing new'}")
    say(f"  Jobs: {len(plan.report.applied)}, in {plan.source_profile.zone.key} unless they name a zone\n")
    if jobs := [applied.stored for applied in plan.report.applied]:
        waits = ["--activate" in (stored.paused_reason or "") for stored in jobs]
        print_jobs(jobs, ["waits for --activate" if each else "stays so" for each in waits])
    print_problems(plan.report.problems)
    for hint in plan.hints:
        say(f"Hint: {hint}")
    for left in plan.left:
        say(f"Left behind: {left.what}. {left.why}")
    say()


def _next_steps(migration: "Migration", plans: list["MigrationPlan"], name: str) -> str:
    changes = [applied.change for plan in plans for applied in plan.report.applied]
    kept = f", and {changes.count('unchanged')} that were here already stay as they are" * (
        "unchanged" in changes
    )
    switches = sorted(
        {variable for plan in plans for variable in plan.variables if variable.endswith("_RECEIVE")}
    )
    start = " ".join(
        filter(None, ("wakeline", migration.into and f"-p {migration.into}", "migrate", migration.program))
    )
    lines = [
        f"Done. New jobs: {changes.count('created')}{kept}. No new job runs yet. Next:",
        "  1. With `wakeline up` running, try one: `wakeline cron run JOB --wait`.",
        f"  2. Pause the jobs in {name}, or stop it.",
        f"  3. Run `{start}{f' {migration.root}' * bool(migration.folder)} --activate`.",
    ]
    if switches:
        lines.append(
            f"{name} keeps its bots. Once it has stopped, set {' and '.join(switches)} to true in .env."
        )
    return "\n".join(lines)


def _activate(migration: "Migration", job: str, dry_run: bool, allow_host: bool, as_json: bool) -> bool:
    from console.moving_in.importers.compose import host_warnings
    from console.moving_in.importers.importing import Imported
    from console.up.borrowed_redis import borrowed_redis
    from wakeline.operations.imports import Applied

    with borrowed_redis(migration.home):
        found = migration.activate(
            job or None, lambda access: allow_host or (not dry_run and approves_host(access)), dry_run=dry_run
        )
    problems = [
        ImportProblem(each.stored.job.name, each.note, "error" if each.change == "refused" else "warning")
        for each in found
        if each.note
    ]
    applied = [Applied(each.stored, "unchanged") for each in found]
    problems += host_warnings(str(migration.root), applied, reading=False)
    report = Imported(applied, problems).public()
    if as_json:
        jobs = [shown | {"change": each.change} for shown, each in zip(report["jobs"], found, strict=True)]
        print_json({"jobs": jobs, "problems": report["problems"]})
    else:
        if found:
            print_jobs([each.stored for each in found], [each.change for each in found])
        print_problems(problems)
        count = sum(each.change == "activated" for each in found)
        say(f"Jobs {'to activate' if dry_run else 'activated'}: {count}.")
        if count:
            say(f"Any that {_NAMES[migration.program]} still runs will run twice, so pause them there.")
    return any(each.change == "refused" for each in found)
