"""`wakeline token create`, `list` and `revoke`, which manage the tokens that may do less than the home's own."""

import sys
from typing import TYPE_CHECKING, Annotated

import typer

from console.cli.help_text import examples
from console.cli.printing import JsonFlag, print_json, print_table, say, shown_time
from wakeline.config.home import Home

if TYPE_CHECKING:
    from console.web.tokens import ScopedTokens

commands = typer.Typer()
NameArgument = Annotated[str, typer.Argument(help="What you call the token, such as prometheus.")]


def _tokens() -> "ScopedTokens":
    from console.web.tokens import ScopedTokens

    home = Home()
    home.check_holds_profiles()
    return ScopedTokens(home)


@commands.command(
    epilog=examples(
        "wakeline token create prometheus --scope metrics", "wakeline token create wall --scope read"
    )
)
def create(
    name: NameArgument,
    scope: Annotated[
        str,
        typer.Option(
            "--scope",
            metavar="SCOPE",
            help="metrics: only /metrics. read: also jobs, runs and the dashboard. run: also start a job.",
        ),
    ],
    as_json: JsonFlag = False,
) -> None:
    """Make a token for all profiles, and print it. It cannot be shown again."""
    token, secret = _tokens().create(name, scope)
    if as_json:
        print_json(token.public() | {"token": secret})
        return
    say(secret)
    print("Keep this token now, since it cannot be shown again.", file=sys.stderr)
    if token.includes("read"):
        print(f"For a link that opens the dashboard with it: wakeline dashboard --as {name}", file=sys.stderr)


@commands.command("list")
def list_(as_json: JsonFlag = False) -> None:
    """List the tokens, without their secrets."""
    tokens = _tokens().all()
    if as_json:
        print_json([token.public() for token in tokens])
    elif tokens:
        rows = [[token.name, token.scope, shown_time(token.created_at)] for token in tokens]
        print_table(["NAME", "SCOPE", "CREATED"], rows)
    else:
        say("There are no tokens yet. Try: wakeline token create wall --scope read")


@commands.command()
def revoke(name: NameArgument, as_json: JsonFlag = False) -> None:
    """End a token now, with its links and sessions."""
    token = _tokens().revoke(name)
    if as_json:
        print_json(token.public())
    else:
        say(f"Token {name} is revoked.")
