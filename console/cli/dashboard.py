"""`wakeline dashboard`, which prints a login link or the API's token."""

import re
from typing import Annotated

import typer

from console.cli.help_text import examples
from console.cli.printing import JsonFlag, print_json, say
from wakeline.common.errors import BadInput, WakelineError, quoted
from wakeline.config.home import Home

commands = typer.Typer()


@commands.command(epilog=examples("wakeline dashboard", "wakeline dashboard --url https://nas.lan"))
def dashboard(
    url: Annotated[
        str | None,
        typer.Option("--url", metavar="URL", help="The dashboard's address, behind a proxy or a tunnel."),
    ] = None,
    token: Annotated[bool, typer.Option("--token", help="Print the API's token instead.")] = False,
    as_json: JsonFlag = False,
) -> None:
    """Print a link that logs you in to the dashboard. It works for 24 hours."""
    from console.web.access import WebAccess

    home = Home()
    access = WebAccess(home, as_client=True)
    if token:
        text = access.token
        fields = {"token": text}
    else:
        url = _address(home, url)
        text = access.login_link(url)
        fields = {"url": url, "login_url": text}
    if as_json:
        print_json(fields)
    else:
        say(text)


def _address(home: Home, given: str | None) -> str:
    """The address that the user gave, or else the one at which the dashboard was last served."""
    from console.web.address import last_url

    if given and not re.fullmatch(r"https?://[^/?#\s]+/?", given):
        raise BadInput(
            f"{quoted(given)} is not a server's address", "Write it like https://nas.lan.", field="--url"
        )
    url = given or last_url(home)
    if url is None:
        raise WakelineError(f"no dashboard has been served from {home.root}", "Run `wakeline up`.")
    return url
