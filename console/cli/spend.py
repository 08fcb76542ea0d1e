"""`wakeline spend`, which shows what models have used in a month."""

from typing import Annotated

import typer

from console.cli.help_text import examples
from console.cli.printing import JsonFlag, print_json, print_table, say
from console.cli.scope import current_context
from wakeline.operations.spend import SpendReport, read_spend

commands = typer.Typer()


@commands.command(epilog=examples("wakeline spend", "wakeline spend --month last --json"))
def spend(
    month: Annotated[
        str | None,
        typer.Option(
            "--month", metavar="MONTH", help="Such as 2027-03, march or last. The default is this month."
        ),
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Show a month's tokens and cost, by job and by model."""
    report = read_spend(current_context(), month)
    if as_json:
        print_json(report.model_dump(mode="json"))
        return
    say(report.headline)
    if report.budgets:
        say()
        rows = ([use.holder, use.period, use.limit_words, use.percent_words] for use in report.budgets)
        print_table(["BUDGET OF", "PERIOD", "LIMIT", "USED"], rows, wrap=["BUDGET OF"])
    if report.jobs:
        _print_jobs_and_models(report)
    if report.price_warning:
        say()
        say(report.price_warning)


def _print_jobs_and_models(report: SpendReport) -> None:
    say()
    jobs = [
        [job.id, job.name, job.kind_words, job.made_by, f"{job.tokens:,}", job.cost_words]
        for job in report.jobs
    ]
    print_table(["JOB", "NAME", "KIND", "MADE BY", "TOKENS", "COST"], jobs, wrap=["NAME"])
    say()
    models = [[model.name, f"{model.tokens:,}", model.cost_words] for model in report.models]
    print_table(["MODEL", "TOKENS", "COST"], models, wrap=["MODEL"])
