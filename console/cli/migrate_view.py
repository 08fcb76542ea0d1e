"""Prints the plan of `wakeline migrate`, the steps that follow it, and what `--activate` has done."""

from typing import TYPE_CHECKING

from console.cli.job_view import print_changes, print_problems
from console.cli.printing import say
from wakeline.model.jobs import StoredJob
from wakeline.operations.imports import ImportProblem

if TYPE_CHECKING:
    from console.moving_in.migrate.moving import Migration
    from console.moving_in.migrate.plan import MigrationPlan

PROGRAM_NAMES = {"hermes": "Hermes", "openclaw": "OpenClaw"}


def print_plan(plan: "MigrationPlan") -> None:
    source = plan.source_profile
    say(f"Profile {source.profile}, from {source.source}")
    files = [f"{part} ({count})" for part, count in plan.copies.counts().items()]
    for label, parts in (("Files", files), ("Settings", plan.sections), ("Variables", plan.variables)):
        say(f"  {label}: {', '.join(parts) or 'nothing new'}")
    jobs = [applied.stored for applied in plan.report.applied]
    say(f"  Jobs: {len(jobs)}, in {source.zone.key} unless they name a zone\n")
    if jobs:
        print_changes([(stored, _what_follows(stored)) for stored in jobs])
    print_problems(plan.report.problems)
    for hint in plan.hints:
        say(f"Hint: {hint}")
    for left in plan.left:
        say(f"Left behind: {left.what}. {left.why}")
    say()


def _what_follows(stored: StoredJob) -> str:
    if "--activate " in (stored.paused_reason or ""):
        return "waits to be named"
    if "--activate" in (stored.paused_reason or ""):
        return "waits for --activate"
    return "stays so"


def print_next_steps(migration: "Migration", plans: list["MigrationPlan"]) -> None:
    program = PROGRAM_NAMES[migration.program]
    changes = [applied.change for plan in plans for applied in plan.report.applied]
    counts = f"New jobs: {changes.count('created')}"
    if "unchanged" in changes:
        counts += f", and {changes.count('unchanged')} that were here already stay as they are"
    say(f"Done. {counts}. No new job runs yet. Next:")
    say("  1. With `wakeline up` running, try one: `wakeline cron run JOB --wait`.")
    say(f"  2. Pause the jobs in {program}{'' if migration.keeps_agent else ', or stop it'}.")
    say(f"  3. Run `{_activation_command(migration)}`.")
    switches = sorted({name for plan in plans for name in plan.variables if name.endswith("_RECEIVE")})
    if switches and not migration.keeps_agent:
        say(f"{program} keeps its bots. Once it has stopped, set {' and '.join(switches)} to true in .env.")


def _activation_command(migration: "Migration") -> str:
    words = ["wakeline"]
    if migration.into:
        words += ["-p", migration.into]
    words += ["migrate", migration.program]
    if migration.folder:
        words.append(str(migration.root))
    return " ".join([*words, "--activate"])


def print_activation(
    migration: "Migration", changes: list[tuple[StoredJob, str]], problems: list[ImportProblem], dry_run: bool
) -> None:
    if changes:
        print_changes(changes)
    print_problems(problems)
    activated = [stored for stored, change in changes if change == "activated"]
    label = "Jobs to activate" if dry_run else "Jobs activated"
    say(f"{label}: {len(activated)}.")
    if activated:
        say(f"Any that {PROGRAM_NAMES[migration.program]} still runs will run twice, so pause them there.")
