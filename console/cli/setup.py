"""`wakeline setup`, which connects a model, a chat and a search service. Its questions are in console/setup/."""

from typing import Annotated

import typer

from console.cli.help_text import examples
from console.cli.scope import current_context

commands = typer.Typer()


@commands.command(
    epilog=examples("wakeline setup", "wakeline setup --platform telegram", "wakeline setup --search")
)
def setup(
    platform: Annotated[
        str | None, typer.Option(metavar="NAME", help="Set up only a chat, on this platform.")
    ] = None,
    search: Annotated[
        bool, typer.Option("--search", help="Set up only web search, for prompt jobs.")
    ] = False,
) -> None:
    """Set up a model, a chat and web search. It sends a test message, and offers to install the service."""
    from console.setup.chat import set_up_chat
    from console.setup.model import set_up_model
    from console.setup.search import offer_search, set_up_search
    from console.setup.service import offer_service

    context = current_context()
    if platform is not None:
        set_up_chat(context, platform)
    if search:
        set_up_search(context.profile)
    if platform is None and not search:
        set_up_model(context.profile)
        set_up_chat(context, None)
        offer_search(context.profile)
        offer_service(context.profile.home)
