"""The interface of a memory provider. Plugins implement it, so it must stay stable."""

from dataclasses import dataclass
from typing import Literal, Protocol

# `memory` holds the agent's own notes, and `user` what it knows of its owner.
MemoryTarget = Literal["memory", "user"]


@dataclass(frozen=True)
class MemoryEdit:
    """A change that names whole entries, so that it means the same wherever and however often it is applied."""

    target: MemoryTarget
    old: str | None
    new: str | None


class MemoryProvider(Protocol):
    """One profile's memory. Several runs may call it at once, each from its own thread.

    A change returns a line for the model, or None. To refuse one, raise WakelineError(cause, fix).
    """

    def recall(self, prompt: str) -> str:
        """The text that joins the system prompt of a run with this prompt. It may be empty."""

    def add(self, target: MemoryTarget, content: str) -> str | None:
        """Keep a new entry."""

    def replace(self, target: MemoryTarget, old_text: str, content: str) -> str | None:
        """Put `content` in the place of the one entry that contains `old_text`."""

    def remove(self, target: MemoryTarget, old_text: str) -> str | None:
        """Forget the one entry that contains `old_text`."""
