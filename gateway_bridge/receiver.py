"""The interface between a platform's receiver and the bridge."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from threading import Event
from typing import ClassVar, Protocol

from wakeline.model.targets import Target


@dataclass(frozen=True)
class Incoming:
    """A person's message. A bot's own messages, other bots' and edits are not passed on."""

    id: str  # the same whenever the platform hands it over again, and unique within its chat
    chat: Target  # as the platform's adapter spells it; a reply goes there
    sender: str  # the id that goes into <PLATFORM>_ALLOWED_USERS; never a name that its owner can choose
    sender_name: str
    text: str  # without the mention of the bot; an attachment is named in [brackets]
    addressed: bool  # a direct chat, a mention of the bot, or a reply to it


class Inbox(Protocol):
    """A call returns once the store has it, and waits out an outage. Only then acknowledge to the platform."""

    def message(self, incoming: Incoming) -> None:
        """Handing a message over twice is harmless for 30 days."""

    def typing(self, chat: Target, sender: str) -> None:
        """The sender is typing now. Repeat it each second or two for as long as the platform says so."""

    def cursors(self) -> dict[str, str]:
        """What was saved for this bot, by whichever bridge."""

    def save_cursor(self, name: str, value: str) -> None: ...

    def connected(self) -> None:
        """Call it when the platform has accepted the connection, and after each poll that worked."""


class BaseReceiver(ABC):
    # The variables that receiving needs beyond sending's, each with a few words on where to get it.
    needs: ClassVar[Mapping[str, str]] = {}

    def __init__(self, credentials: Mapping[str, str]) -> None:
        self.credentials = credentials

    @property
    @abstractmethod
    def bot(self) -> str:
        """Tells this bot from others, without a request. It is hashed before use, so a token will do."""

    @abstractmethod
    def run(self, inbox: Inbox, stop: Event) -> None:
        """Receive until `stop` is set, and return within a few seconds of that.

        Raises TryLater or Refused, or returns, when the connection ends; the bridge calls it again after a pause.
        """
