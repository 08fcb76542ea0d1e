"""Asking a person, or a script that answers on standard input."""

import sys
from collections.abc import Sequence

import typer

from console.cli.printing import say
from wakeline.common.errors import WakelineError, suggestion


def ask_text(question: str, *, secret: bool = False, optional: bool = False) -> str:
    hide = secret and sys.stdin.isatty()
    while True:
        answer = str(typer.prompt(question, default="", show_default=False, hide_input=hide)).strip()
        # A value is often copied with its quotes.
        answer = (
            answer[1:-1] if len(answer) > 1 and answer[0] == answer[-1] and answer[0] in "'\"" else answer
        )
        if answer or optional:
            return answer


def choose(question: str, options: Sequence[str], *, optional: bool = False) -> str:
    """By number or by name. Empty if it is optional and was skipped."""
    for number, option in enumerate(options, 1):
        say(f"  {number}. {option}")
    answers = {word: option for n, option in enumerate(options, 1) for word in (str(n), option.lower())}
    while (answer := ask_text(question, optional=optional).lower()) and answer not in answers:
        say(suggestion(answer, options) or f"Give a name, or a number from 1 to {len(options)}.")
    return answers.get(answer, "")


def go_on_after(error: WakelineError) -> None:
    say(f"That did not work: {error}")
    if not typer.confirm("Try again?", default=True):
        raise WakelineError("the setup is not finished", "Run `wakeline setup` again; what worked is saved.")
