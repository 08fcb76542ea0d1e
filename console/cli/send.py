"""`wakeline send`, which tries a target by sending one message to it."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from console.cli.help_text import examples
from console.cli.inside_try import is_inside_try, report_held_back
from console.cli.printing import JsonFlag, print_json, printable, say
from console.cli.scope import current_context
from console.trial_messages import MAX_BYTES, send_text
from wakeline.common.documents import decode

commands = typer.Typer()


@commands.command(
    epilog=examples("wakeline send telegram 'It **works**.'", "wakeline send telegram --file chart.png")
)
def send(
    target: Annotated[str, typer.Argument(help="Such as telegram, slack:C0123, all or webhook:URL.")],
    text: Annotated[str, typer.Argument(help="Markdown, or - for standard input.")] = "",
    files: Annotated[
        list[Path] | None,
        typer.Option("--file", metavar="PATH", help="Attach a file. It can be given several times."),
    ] = None,
    literal: Annotated[
        bool, typer.Option("--literal", help="Send it as plain text, and not as Markdown.")
    ] = False,
    as_json: JsonFlag = False,
) -> None:
    """Send one message now, to try a target. Needs no Redis. Exits 0 only if it was sent."""
    context = current_context()
    if text == "-":
        text = decode(sys.stdin.buffer.read(MAX_BYTES + 1), "standard input")
    deliveries = send_text(
        context, target, text, literal=literal, paths=files or (), held_back=is_inside_try()
    )
    if as_json:
        print_json([delivery.model_dump(mode="json") for delivery in deliveries])
    if is_inside_try():
        report_held_back(f"sending to {', '.join(delivery.target for delivery in deliveries)}:\n{text}")
        return
    for delivery in deliveries:
        if delivery.status != "sent":
            print(printable(f"Error: not sent to {delivery.target}: {delivery.reason}"), file=sys.stderr)
        elif not as_json:
            say(f"Sent to {delivery.target}.")
    if any(delivery.status != "sent" for delivery in deliveries):
        raise typer.Exit(1)
