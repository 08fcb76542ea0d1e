"""The interface that a platform implements in order to send, and the errors that it may raise.

Each platform has one subclass of `Platform`, such as `NtfySender`. It is in `platforms/NAME.py`, or in
`platforms/NAME/sender.py` if the platform also receives. An instance of it is called an adapter.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import BinaryIO, ClassVar

from wakeline.common.errors import WakelineError
from wakeline.model.messages import Content, Member
from wakeline.model.targets import Target


class Refused(WakelineError):
    """The platform will never take this message, so the outbox marks it dead and does not try again."""


class TryLater(WakelineError):
    """The send failed for a reason that may pass, so the outbox tries again."""

    def __init__(
        self, cause: str, *, after: float | None = None, unsure: bool = False, unreached: bool = False
    ) -> None:
        super().__init__(cause)
        self.after = after  # the seconds to wait, if the platform named them
        self.unsure = unsure  # the answer was lost, so the message may have arrived
        self.unreached = unreached  # there was no connection, so the message itself cannot be the cause


@dataclass(frozen=True)
class Rate:
    """At most `count` sends to one chat in any span of `seconds`."""

    count: int
    seconds: float


@dataclass(frozen=True)
class OutgoingFile:
    """A file of a message. It may be large, so an adapter streams it, and never reads it whole."""

    name: str
    type: str  # its media type
    size: int
    open: Callable[[], BinaryIO]  # the caller closes it; may raise Refused or TryLater
    url: str | None = None  # a signed link to it, if `dashboard.url` is set
    command: str | None = None  # the command that downloads it, if a run keeps it


@dataclass(frozen=True)
class ShownButton:
    id: str  # what a press hands back; it fits Telegram's 64 bytes
    label: str  # one short line
    emoji: str  # for a platform on which reactions stand in for buttons


@dataclass(frozen=True)
class Part:
    """A piece of a message that fits into one request."""

    text: str
    file_name: str | None = None  # send the text as a file of this name
    # If the platform refuses a part with files, the part's text is sent instead, with a line about each file.
    files: tuple[OutgoingFile, ...] = ()
    # Only a part of plain text has these two, and only where `has_buttons` is true.
    buttons: tuple[ShownButton, ...] = ()
    replaces: str | None = None  # edit the message with this id, so that it has this text and these buttons


@dataclass(frozen=True)
class OutgoingPart:
    """A part on its way, with all that an adapter may need to know of it."""

    part: Part
    key: str  # the same on every try: 24 hex digits, for the platform's idempotency key
    content: Content
    members: Sequence[Member] = ()
    files: Sequence[OutgoingFile] = ()  # all those of the message, also the ones that no part carries


@dataclass(frozen=True)
class Accepted:
    """What a platform answered when it took a part."""

    # The id that the part got, spelled as in `ReplyContext`. Only a platform that also receives need give it.
    message_id: str | None = None
    wait: float = 0  # the seconds that the chat's next send must wait


@dataclass(frozen=True)
class FoundChat:
    """A chat that `wakeline setup` can offer to the user."""

    address: str  # what follows `PLATFORM:` in a target
    label: str


class Platform(ABC):
    """Sends to one platform. One instance serves one set of credentials, and is called from many threads."""

    # The variables that it cannot work without, each with a few words on where to get it.
    needs: ClassVar[Mapping[str, str]] = {}
    # The variables that `wakeline setup` asks for. None means those in `needs`.
    asks: ClassVar[Mapping[str, str] | None] = None
    # What `wakeline setup` tells the user to do, so that there is a chat to send to.
    chat_help: ClassVar[str] = ""
    # It lists the links to a message's files by itself, so the text need not.
    lists_files: ClassVar[bool] = False
    # What people start a command with. It is "!" where clients keep the slash for themselves.
    command_prefix: ClassVar[str] = "/"

    def __init__(self, credentials: Mapping[str, str]) -> None:
        self.credentials = credentials

    @abstractmethod
    def target(self, address: str) -> Target:
        """Checks an address, `CHAT[:THREAD]`, and returns it in its standard spelling. It makes no request.

        Raises BadInput if the address is malformed, and NotSetUp if it is empty.
        """

    @abstractmethod
    def parts(self, content: Content) -> Sequence[Part]:
        """Splits a message into the parts that are sent one by one.

        The same content must always give the same parts, so that a retry can resume at the first unsent one.
        """

    @abstractmethod
    def send(self, outgoing: OutgoingPart) -> Accepted | None:
        """Sends one part, or raises Refused or TryLater. It returns None if the answer holds nothing of use."""

    def max_file_size(self, target: Target) -> int:
        """The bytes of the largest file that it takes, or 0 if it takes none. It makes no request."""
        return 0

    def files_that_fit(self, target: Target, files: Sequence[OutgoingFile]) -> Sequence[OutgoingFile]:
        """The files that it can send. The message's text gets a line about each of the others."""
        return [file for file in files if file.size <= self.max_file_size(target)]

    def with_files(
        self, content: Content, parts: Sequence[Part], files: Sequence[OutgoingFile]
    ) -> Sequence[Part]:
        """Adds the files that fit to the text's parts, which may be none. By default, each is a part of its own."""
        return [*parts, *(Part("", files=(file,)) for file in files)]

    def has_buttons(self, target: Target) -> bool:
        """Whether it shows a part's `buttons` in this chat, and its receiver hears a press. It makes no request."""
        return False

    def rates(self, target: Target) -> Sequence[Rate]:
        """The platform's rate limits for this chat. The outbox keeps within them."""
        return ()

    def key_life(self, target: Target) -> float:
        """For how many seconds the platform remembers a part's `key`, and drops a second part that has it."""
        return 0

    def check(self) -> str | None:
        """Tests the credentials without sending a message. Returns the account's name, if the platform can tell."""
        return None

    def find_chats(self) -> Sequence[FoundChat] | None:
        """The chats that the bot can see now, for `wakeline setup`. None if the user must name one."""
        return None
