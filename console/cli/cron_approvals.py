"""`wakeline cron approvals` and `cron withdraw`, which manage the answers of Always."""

from typing import Annotated

import typer

from console.cli.printing import JsonFlag, print_json, say, shown_time
from console.cli.scope import OptionalJob, current_context
from wakeline.operations import questions
from wakeline.operations.jobs import find_job

commands = typer.Typer()


@commands.command()
def approvals(job: OptionalJob = None, as_json: JsonFlag = False) -> None:
    """List the standing approvals: what you have answered with Always."""
    context = current_context()
    found = questions.standing_approvals(context, job and find_job(context, job).job.id)
    if as_json:
        print_json([approval.model_dump(mode="json") for approval in found])
        return
    if not found:
        say("There are no standing approvals.")
    for approval in found:
        say(
            f"{approval.id}  {approval.summary}, by {approval.approved_by} at {shown_time(approval.approved_at)}"
        )
        say("\n".join(f"    {line}" for line in approval.shown.splitlines()))


@commands.command()
def withdraw(
    approval_id: Annotated[str, typer.Argument(metavar="ID", help="The id that `cron approvals` shows.")],
    as_json: JsonFlag = False,
) -> None:
    """Withdraw a standing approval, so that its job asks again."""
    approval = questions.withdraw_approval(current_context(), approval_id)
    if as_json:
        print_json(approval.model_dump(mode="json"))
    else:
        say(f"Withdrawn: {approval.summary}.")
