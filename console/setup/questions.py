"""Asks the questions of `setup`. The answers come from a person, or from a script on standard input."""

import sys
from collections.abc import Sequence

import typer

from console.cli.printing import say
from wakeline.common.errors import WakelineError, suggestion


def ask_text(question: str, *, secret: bool = False, optional: bool = False) -> str:
    hide = secret and sys.stdin.isatty()
    while True:
        answer = str(typer.prompt(question, default="", show_default=False, hide_input=hide)).strip()
        answer = _without_quotes(answer)
        if answer or optional:
            return answer


def _without_quotes(answer: str) -> str:
    """A token is often pasted together with the quotes around it."""
    for quote in ("'", '"'):
        if len(answer) > 1 and answer.startswith(quote) and answer.endswith(quote):
            return answer.removeprefix(quote).removesuffix(quote)
    return answer


def choose(question: str, options: Sequence[str], *, optional: bool = False) -> str:
    """Returns the option that the user picks by number or by name, or "" if an optional question is skipped."""
    by_answer = {}
    for number, option in enumerate(options, 1):
        say(f"  {number}. {option}")
        by_answer[str(number)] = option
        by_answer[option.lower()] = option
    while True:
        answer = ask_text(question, optional=optional).lower()
        if not answer:
            return ""
        if answer in by_answer:
            return by_answer[answer]
        say(suggestion(answer, options) or f"Give a name, or a number from 1 to {len(options)}.")


def offer_retry(error: WakelineError) -> None:
    """Prints the error. Returns if the user wants to try again, and otherwise ends the setup."""
    say(f"That did not work: {error}")
    if not typer.confirm("Try again?", default=True):
        raise WakelineError("the setup is not finished", "Run `wakeline setup` again; what worked is saved.")
