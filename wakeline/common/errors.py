"""The errors that users see. Each has a cause and a fix, which the command line, the API or a chat then shows."""

from collections.abc import Iterable
from difflib import get_close_matches


class WakelineError(Exception):
    """An operation failed."""

    def __init__(self, cause: str, fix: str = "") -> None:
        super().__init__(cause, fix)
        self.cause = cause
        self.fix = fix

    def __str__(self) -> str:
        if self.fix:
            return f"{self.cause.rstrip('.')}. {self.fix}"
        return self.cause


class BadInput(WakelineError, ValueError):
    """What the user gave cannot be used, and nothing was stored.

    It is a ValueError so that pydantic tells which field a validator raised it for.
    """

    def __init__(self, cause: str, fix: str = "", *, field: str = "") -> None:
        super().__init__(cause, fix)
        self.field = field

    def __str__(self) -> str:
        if self.field:
            return f"{self.field}: {super().__str__()}"
        return super().__str__()


class NotSetUp(BadInput):
    """The input names a folder, script or platform that is not here yet. An import only warns of it."""


class NotFound(WakelineError):
    """No job, run, message or profile goes by that name."""


class UnreadableJob(WakelineError, ValueError):
    """What the store holds for a job is damaged, or comes from a newer release."""


class StoreUnavailable(WakelineError):
    """Redis cannot be reached, or cannot take a write just now. The same call may work later."""


def suggestion(word: str, known: Iterable[str], cutoff: float = 0.7) -> str:
    """A question that offers the nearest known word, or nothing if none is near."""
    close = get_close_matches(word.lower(), list(known), n=1, cutoff=cutoff)
    if close:
        return f"Did you mean {close[0]!r}?"
    return ""


def quoted(value: object, limit: int = 80) -> str:
    """A user's value as it goes into an error: escaped, and short enough to read."""
    text = repr(value)
    if len(text) > limit:
        return f"{text[: limit - 1]}…"
    return text
