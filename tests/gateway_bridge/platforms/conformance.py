"""What the conformance suite needs of a platform.

The platform's `NAME.py` in this folder has `HARNESSES`, a list of `Harness` classes: one for each way to use the
platform, such as an app and a group's webhook. For a hosted platform, subclass `standin.StandIn`. For a real
server, subclass `Harness`, start the server with `once_per_process`, and give each test a chat of its own in
`__enter__`.
"""

import atexit
from contextlib import ExitStack
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import cache

# What a platform asks for in an injected RATE_LIMIT. It is longer than the outbox would wait by itself.
RETRY_AFTER = 200
PROXY_LIMIT = 100_000


class Fault(Enum):
    RATE_LIMIT = auto()  # one send is throttled
    SERVER_ERROR = auto()  # one send gets a 5xx
    ERROR_IN_200 = auto()  # one send gets a temporary error inside an HTTP 200
    LOST_ANSWER = auto()  # one send is taken, and the connection closes without an answer
    RICH_REFUSED = auto()  # from now on, formatted text is refused and plain text is taken
    BAD_TOKEN = auto()  # from now on, the credentials are refused
    TOO_LARGE = auto()  # from now on, a proxy refuses whatever is over PROXY_LIMIT


@dataclass(frozen=True)
class Seen:
    """One message, as a reader of the chat sees it."""

    text: str  # after the platform has read its markup and escapes; of a file, the content
    file_name: str | None = None
    pinged: bool = False  # it notified a person or the room by a mention
    rich: bool = False  # it was sent as formatted text
    shown_as: str | None = None  # of a file: image, audio or document
    data: bytes | None = field(default=None, repr=False)


def seen_file(name, data, shown_as="document", pinged=False):
    return Seen(data.decode(errors="replace"), name, pinged, shown_as=shown_as, data=data)


def shown_by_type(media_type):
    """How a client shows a file, on a platform that leaves this to it."""
    main_type, _, _ = (media_type or "").partition("/")
    return main_type if main_type in ("image", "audio") else "document"


class Harness:
    """A context manager, made anew for each test. The attributes must stand once it is entered."""

    credentials: dict[str, str]  # the profile's .env, with the variable that points at this server
    secrets: tuple[str, ...] = ()  # what must never show in a log, a record or an error
    target: str  # in full, such as "telegram:-100123"
    other_spelling: str | None = None  # of the same chat; without one, the home channel is used
    missing: str | None = None  # a well-formed target that does not exist, if the platform can tell
    takes_files = False  # a very long text is sent as a file
    max_file_size = 0  # the largest file that arrives; None if only the server sets a limit
    audio = "song.mp3"  # the name of a file that it plays
    formats = True  # Markdown is shown formatted, so its markup is not seen
    faults: frozenset[Fault] = frozenset()  # what `inject` can do
    throttle_seconds = RETRY_AFTER  # the least that the adapter must wait after RATE_LIMIT
    throttled = 0  # sends that broke the platform's real rate limits

    def __init__(self, clock):
        self.clock = clock  # the test's time, in seconds

    def __enter__(self):
        return self

    def __exit__(self, *_):
        pass

    def seen(self) -> list[Seen]:
        """The messages in `target`, oldest first."""
        raise NotImplementedError

    def drops(self, data: bytes) -> bool:
        """Whether the connection that brought these bytes breaks before the platform has them. A test replaces it."""
        return False

    def inject(self, fault: Fault, after: int = 0) -> None:
        """A fault of one send lets `after` sends pass first. BAD_TOKEN may change `credentials` instead."""
        raise NotImplementedError


@cache
def once_per_process(server):
    """The entered context manager `server()`, which is left when the process ends."""
    stack = ExitStack()
    atexit.register(stack.close)
    return stack.enter_context(server())
