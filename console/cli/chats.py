"""`send` and `setup`."""

import sys
from typing import Annotated

import typer

from console.cli.printing import JsonFlag, print_json, printable, say
from console.cli.scope import current
from console.sending import MAX_BYTES, send_text
from wakeline.common.documents import decode

commands = typer.Typer()


@commands.command()
def send(
    target: Annotated[str, typer.Argument(help="Such as telegram, slack:C0123, all or webhook:URL.")],
    text: Annotated[str, typer.Argument(help="Markdown, or - for standard input.")],
    literal: Annotated[
        bool, typer.Option("--literal", help="Send it as it is, as a command's output is.")
    ] = False,
    as_json: JsonFlag = False,
) -> None:
    """Try a target: send a message now, from this process. Needs no Redis. Exits 0 only if it was sent."""
    context = current()
    if text == "-":
        text = decode(sys.stdin.buffer.read(MAX_BYTES + 1), "standard input")
    deliveries = send_text(context, target, text, literal=literal)
    if as_json:
        print_json([delivery.model_dump(mode="json") for delivery in deliveries])
    for delivery in deliveries:
        if delivery.status != "sent":
            print(printable(f"Error: not sent to {delivery.target}: {delivery.reason}"), file=sys.stderr)
        elif not as_json:
            say(f"Sent to {delivery.target}.")
    raise typer.Exit(0 if all(delivery.status == "sent" for delivery in deliveries) else 1)


@commands.command()
def setup(
    platform: Annotated[
        str | None, typer.Option(metavar="NAME", help="Set up only a chat, on this platform.")
    ] = None,
) -> None:
    """Set up a model and a chat, send a test message, and offer to install the service."""
    from console.setup.chat import set_up_chat
    from console.setup.model import set_up_model
    from console.setup.service import offer_service

    context = current()
    if platform is None:
        set_up_model(context.profile)
    set_up_chat(context, platform)
    if platform is None:
        offer_service(context.profile.home)
