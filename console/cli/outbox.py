"""`wakeline outbox list`, `retry` and `drop`, for messages that have not been sent."""

from typing import Annotated

import typer

from console.cli.printing import JsonFlag, clipped, print_json, print_table, say, shown_time
from console.cli.scope import current_context
from wakeline.operations import outbox

commands = typer.Typer()
MessageArgument = Annotated[str, typer.Argument(metavar="ID", help="A message's id.")]


@commands.command("list")
def list_(
    limit: Annotated[int, typer.Option(min=1, max=1_000_000, metavar="N", help="How many to list.")] = 200,
    as_json: JsonFlag = False,
) -> None:
    """List the messages that were given up (dead), and then those that wait."""
    context = current_context()
    messages = outbox.list_messages(context, limit)
    if as_json:
        print_json([message.public() for message in messages])
        return
    if not messages:
        say("The outbox is empty.")
        return
    zone = context.profile.settings.zone
    rows = []
    for message in messages:
        made = shown_time(message.created_at.astimezone(zone))
        target = message.public()["target"]
        reason = clipped(message.reason, 200)
        if message.held_until:
            reason += f" until {shown_time(message.held_until.astimezone(zone))}"
        rows.append([message.content.id, message.state, target, message.content.job_id, made, reason])
    print_table(["ID", "STATUS", "TARGET", "JOB", "MADE", "REASON"], rows, wrap=["TARGET", "REASON"])


@commands.command()
def retry(message_id: MessageArgument, as_json: JsonFlag = False) -> None:
    """Send a dead, held or delayed message now. Its job does not run again."""
    outbox.retry_message(current_context(), message_id)
    _print_outcome(message_id, "pending", "is on its way", as_json)


@commands.command()
def drop(message_id: MessageArgument, as_json: JsonFlag = False) -> None:
    """Give up a message, so that it no longer holds up its chat or shows in `status`."""
    outbox.drop_message(current_context(), message_id)
    _print_outcome(message_id, "dead", "is dropped", as_json)


def _print_outcome(message_id: str, status: str, words: str, as_json: bool) -> None:
    if as_json:
        print_json({"id": message_id, "status": status})
    else:
        say(f"Message {message_id} {words}.")
