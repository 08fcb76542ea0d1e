"""The interface that a platform implements in order to send, and the errors that it may raise.

Each platform has one subclass of `Platform`, such as `NtfySender`. It is in `platforms/NAME.py`, or in
`platforms/NAME/sender.py` if the platform also receives. An instance of it is called an adapter.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar

from wakeline.common.errors import WakelineError
from wakeline.model.messages import Content, Member
from wakeline.model.targets import Target


class Refused(WakelineError):
    """Sending this again would fail again. The message is dead."""


class TryLater(WakelineError):
    """The platform may take it later."""

    def __init__(
        self, cause: str, *, after: float | None = None, unsure: bool = False, unreached: bool = False
    ) -> None:
        super().__init__(cause)
        self.after = after  # seconds, if the platform named them
        self.unsure = unsure  # the answer was lost, so it may have been taken
        self.unreached = unreached  # there was no connection, so the message itself cannot be the cause


@dataclass(frozen=True)
class Rate:
    """At most `count` sends to one chat in any span of `seconds`."""

    count: int
    seconds: float


@dataclass(frozen=True)
class Part:
    """What one request carries."""

    text: str
    file_name: str | None = None  # send the text as a file of this name


@dataclass(frozen=True)
class OutgoingPart:
    """A part on its way, with all that an adapter may need to know of it."""

    part: Part
    key: str  # the same on every try: 24 hex digits, for the platform's idempotency key
    content: Content
    members: Sequence[Member] = ()


@dataclass(frozen=True)
class FoundChat:
    address: str  # what follows `PLATFORM:` in a target
    label: str


class Platform(ABC):
    """One instance serves one set of credentials, from many threads."""

    # The variables that it cannot work without, each with a few words on where to get it.
    needs: ClassVar[Mapping[str, str]] = {}
    # For `wakeline setup`: the variables to ask for, if not just those; and how the user shows it a chat.
    asks: ClassVar[Mapping[str, str] | None] = None
    chat_help: ClassVar[str] = ""

    def __init__(self, credentials: Mapping[str, str]) -> None:
        self.credentials = credentials

    @abstractmethod
    def target(self, address: str) -> Target:
        """The one spelling of `CHAT[:THREAD]`, without a request. Raises BadInput, or NotSetUp if it is empty."""

    @abstractmethod
    def parts(self, content: Content) -> Sequence[Part]:
        """The same content always gives the same parts, so that a retry can resume at the first unsent one."""

    @abstractmethod
    def send(self, outgoing: OutgoingPart) -> float | None:
        """Raises Refused or TryLater. Returns seconds if the answer says that the chat's next send must wait."""

    def rates(self, target: Target) -> Sequence[Rate]:
        return ()

    def key_life(self, target: Target) -> float:
        """For how many seconds the platform drops a repeat of a part's key."""
        return 0

    def check(self) -> str | None:
        """Who the credentials belong to, asked without sending a message. None if there is no way to ask."""
        return None

    def find_chats(self) -> Sequence[FoundChat] | None:
        """The chats that it can see now, for `wakeline setup`. None if the user must name one."""
        return None
