"""`wakeline setup`, which connects a model and a chat. Its questions are in console/setup/."""

from typing import Annotated

import typer

from console.cli.help_text import examples
from console.cli.scope import current_context

commands = typer.Typer()


@commands.command(epilog=examples("wakeline setup", "wakeline setup --platform telegram"))
def setup(
    platform: Annotated[
        str | None, typer.Option(metavar="NAME", help="Set up only a chat, on this platform.")
    ] = None,
) -> None:
    """Set up a model and a chat. It sends a test message, and offers to install the service."""
    from console.setup.chat import set_up_chat
    from console.setup.model import set_up_model
    from console.setup.service import offer_service

    context = current_context()
    if platform is None:
        set_up_model(context.profile)
    set_up_chat(context, platform)
    if platform is None:
        offer_service(context.profile.home)
