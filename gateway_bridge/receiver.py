"""The interface that a platform implements in order to receive, and the inbox to which it hands each message."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from threading import Event
from typing import ClassVar, Protocol

from gateway_bridge.receiving.fetching import Fetcher
from wakeline.model.buttons import PressResult
from wakeline.model.chats import NO_REPLY, ReplyContext
from wakeline.model.message_extras import ChatFile
from wakeline.model.targets import Target


def allowed_users(platform: str, credentials: Mapping[str, str]) -> list[str]:
    """The ids of those who may use the bot. Commas or spaces stand between them."""
    return credentials.get(f"{platform.upper()}_ALLOWED_USERS", "").replace(",", " ").split()


def cannot_read(what: str) -> str:
    """The `problem` of a message of a kind that Wakeline does not read."""
    return f"I cannot read {what}. Send text, a photo, a document or a voice note."


@dataclass(frozen=True)
class Quote:
    """The message that another replies to, or that began its thread."""

    text: str
    sender: str = ""
    files: tuple[ChatFile, ...] = ()


@dataclass(frozen=True)
class Incoming:
    """A message that a person wrote. A receiver passes on each, even one that it cannot read, but none of a bot."""

    id: str  # unique within its chat, and unchanged if the platform delivers the message again
    chat: Target  # as the platform's adapter spells it; a reply goes there
    sender: str  # the id that goes into <PLATFORM>_ALLOWED_USERS; never a name that its owner can choose
    sender_name: str
    text: str  # without the mention of the bot; a sticker, a place or the like is described in [brackets]
    addressed: bool  # a direct chat, a mention of the bot, or a reply to it
    reply_context: ReplyContext = NO_REPLY
    files: tuple[ChatFile, ...] = ()  # the bridge downloads them later, if the sender is allowed
    quote: Quote | None = None
    problem: str = ""  # why it cannot be read, in sentences for its writer
    is_edit: bool = False  # this is the new text of the message with this `id`


@dataclass(frozen=True)
class Press:
    """A person has pressed a button of one of our messages."""

    button_id: str  # the `id` of the `ShownButton`
    message_id: str  # spelled as in `Accepted`
    sender: str
    sender_name: str  # empty if the platform gives none


class Inbox(Protocol):
    """The bridge's side of receiving.

    Each call returns only once the store has the data, and waits if Redis is away. So a receiver must acknowledge a
    message to the platform after the call, never before.
    """

    def message(self, incoming: Incoming) -> None:
        """Stores a message. One that is handed over again within 30 days is ignored."""

    def press(self, press: Press) -> PressResult:
        """Stores a press, unless its button is spent. Returns what to tell the person."""

    def typing(self, chat: Target, sender: str) -> None:
        """Notes that the sender is typing. Call it again each second or two, for as long as the platform says so."""

    def cursors(self) -> dict[str, str]:
        """The values that any bridge has stored for this bot with `save_cursor`, by name."""

    def save_cursor(self, name: str, value: str) -> None: ...

    def connected(self) -> None:
        """Call it when the platform has accepted the connection, and after each poll that worked."""


class BaseReceiver(ABC):
    """Receives from one platform. Its one subclass is in `platforms/NAME/receiver.py`."""

    # The variables that are needed only for receiving, each with a few words on where to get it.
    needs: ClassVar[Mapping[str, str]] = {}

    def __init__(self, credentials: Mapping[str, str]) -> None:
        self.credentials = credentials

    @property
    @abstractmethod
    def bot(self) -> str:
        """A text that identifies the bot, found without a request. It is hashed before use, so a token will do."""

    @abstractmethod
    def run(self, inbox: Inbox, stop: Event) -> None:
        """Receives until `stop` is set, and returns within a few seconds of that.

        When the connection ends, it returns or raises TryLater or Refused. The bridge calls it again after a pause.
        """

    @abstractmethod
    def download(self, file: ChatFile, fetcher: Fetcher) -> None:
        """Has the fetcher get a file that `run` announced, perhaps in another bridge. Raises TryLater or Refused.

        The bot's token may go only to the platform's own host.
        """
