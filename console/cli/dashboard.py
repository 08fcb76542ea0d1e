"""`wakeline dashboard`, which prints a login link or the API's token."""

import re
from typing import Annotated
from urllib.parse import urlsplit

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
    as_token: Annotated[
        str | None,
        typer.Option(
            "--as", metavar="NAME", help="Print a read-only link, which works until this token is revoked."
        ),
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Print a link that logs you in to the dashboard. It works for 24 hours."""
    from console.web.access import OWNER, Visitor, WebAccess

    home = Home()
    access = WebAccess(home, as_client=True)
    visitor = OWNER
    if as_token is not None:
        if token:
            raise BadInput("a scoped token is shown only when it is made", "Revoke it, and create it again.")
        scoped = access.scoped_tokens.named(as_token)
        if not scoped.includes("read"):
            raise BadInput(f"token {as_token} is only for the metrics", "Create one with --scope read.")
        visitor = Visitor(scoped)
    if token:
        text = access.token
        fields = {"token": text}
    else:
        url = _address(home, url)
        text = access.login_link(url, visitor)
        fields = {"url": url, "login_url": text}
    if as_json:
        print_json(fields)
    else:
        say(text)


def _address(home: Home, given: str | None) -> str:
    """The address that the user gave, or else the one at which the dashboard was last served."""
    from console.web.address import base_path, last_url

    if given and not re.fullmatch(r"https?://[^/?#\s]+(/[^?#\s]*)?", given):
        raise BadInput(
            f"{quoted(given)} is not a server's address", "Write it like https://nas.lan.", field="--url"
        )
    served = last_url(home)
    if not given:
        if served is None:
            raise WakelineError(f"no dashboard has been served from {home.root}", "Run `wakeline up`.")
        return served
    base, given_path = urlsplit(served or "").path, urlsplit(given).path.rstrip("/")
    if not given_path:
        return given.rstrip("/") + base if base else given
    if given_path != (base or base_path()):
        fix = f"Start Wakeline with WAKELINE_BASE_PATH={given_path}, or leave the path out."
        raise BadInput(f"the dashboard is not served under {given_path}", fix, field="--url")
    return given
