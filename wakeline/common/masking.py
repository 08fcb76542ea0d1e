"""Keeps known secret values out of what is stored, sent or logged."""

import re
from bisect import bisect_right
from collections.abc import Iterable, Mapping
from functools import lru_cache
from urllib.parse import quote, unquote

MASK = "***"
# Shorter values turn up in ordinary output, and masking them there would also give them away.
_MIN_SECRET_LENGTH = 4
# A value whose name does not mark it as a secret must be this long to be presumed one.
_MIN_PRESUMED_LENGTH = 8
_SECRET_NAME = re.compile(
    r"TOKEN|SECRET|PASS(WORD|WD|PHRASE)?(_|$)|CREDENTIAL|WEBHOOK|(KEY|AUTH|PAT|DSN)$", re.I
)
_PLAIN_NAME = re.compile(
    r"(^|_)(HOME_(CHANNEL|ROOM)|ALLOWED_USERS|(APP|USER|CLIENT|THREAD)_ID|HOMESERVER|HOST|DOMAIN|ADDRESS|SECURITY"
    r"|(API|BASE|SERVER)_URL|PATH|DIR|FILE|HOME|USER|LANG|TZ)$|^PYTHONPATH$"
)
_URL_PASSWORD = re.compile(r"://[^/\s:@]*:([^/\s@]+)@")
_URL = re.compile(
    r"(?P<scheme>[a-z][a-z0-9+.-]*://)(?P<user>[^/?#]*@)?(?P<host>[^/?#]*)(?P<path>[^?#]*)", re.I
)
_PLAIN_SEGMENT = re.compile(r"[a-z_.-]{0,12}\d{0,3}")
# Matches the bytes that a terminal or a chat does not show. A secret with these inside it can still be read, so it must
# still be masked.
_INVISIBLE = re.compile(
    rb"\x1b\[[0-?]*[ -/]*[@-~]|\xc2\x9b[0-?]*[ -/]*[@-~]"  # colours and cursor moves
    rb"|\x1b[\]PX^_][^\x07\x1b\n]*(?:\x07|\x1b\\)"  # window titles and links
    rb"|\x1b[ -/]*[0-~]|\x1b"  # other terminal codes
    rb"|[\x00-\x08\x0e-\x1a\x1c-\x1f\x7f]+|\xc2[\x80-\x9f]"  # control characters
    rb"|\xc2\xad|\xe2\x80[\x8b-\x8f]|\xe2\x81\xa0|\xef\xbb\xbf"  # characters without width
)
# An invisible sequence that has begun at the end of a stream's data, and is not complete yet.
_UNFINISHED = re.compile(
    rb"(?:(?:\x1b\[|\xc2\x9b)[0-?]*[ -/]*|\x1b[\]PX^_][^\x07\x1b\n]*\x1b?|\x1b[ -/]*"
    rb"|\xc2|\xe2[\x80\x81]?|\xef\xbb?)\Z"
)
# Each invisible sequence starts with one of these bytes. Looking for these first is many times quicker.
_INVISIBLE_STARTS = bytes([*range(0x09), *range(0x0E, 0x20), 0x7F, 0xC2, 0xE2, 0xEF])
# A stream holds back no more than this, so that endless codes after the start of a secret cannot fill the memory.
_MAX_HELD = 64 * 1024
_MAX_CODE = 4096


def secret_values(variables: Mapping[str, str], *, presume: bool) -> set[str]:
    """The values to mask: passwords in URLs, and variables with a name such as TOKEN.

    With `presume`, as for a .env file, any other value counts too, unless it is short or known to be no secret.
    """
    found: set[str] = set()
    for name, value in variables.items():
        if presume or "://" in value or _has_secret_name(name):
            found |= _secrets_in(name, value, presume)
    return found


@lru_cache(maxsize=1024)
def _has_secret_name(name: str) -> bool:
    return bool(_SECRET_NAME.search(name))


@lru_cache(maxsize=1024)  # each run asks about the same variables
def _secrets_in(name: str, value: str, presume: bool) -> frozenset[str]:
    found = {unquote(password) for password in _URL_PASSWORD.findall(value)}
    named = _has_secret_name(name)
    if presume or named:
        found.update(url_secrets(value))
    presumed = presume and len(value) >= _MIN_PRESUMED_LENGTH
    if (named or presumed) and not _is_plain(name, value):
        found.add(value.strip())
        found.update(line.strip() for line in value.splitlines() if len(line) >= 2 * _MIN_PRESUMED_LENGTH)
    return frozenset(secret for secret in found if len(secret) >= _MIN_SECRET_LENGTH)


def _is_plain(name: str, value: str) -> bool:
    """Whether a variable is known to be no secret, as a host name, a folder or a switch is."""
    if value.lower() in ("true", "false"):
        return True
    if re.fullmatch(r"APPRISE_.*URL", name):
        return False  # an Apprise URL holds its service's credentials
    return bool(_PLAIN_NAME.search(name))


def shown_url(url: str) -> str:
    """A URL without its user, its query and any part of its path that may be a key."""
    match = _URL.match(url)
    if re.fullmatch(r"\$\{\w+\}", url):
        return url  # only a variable's name
    if not match:
        return MASK
    shown = match["scheme"]
    if match["user"]:
        shown += f"{MASK}@"
    path = "/".join(part if _PLAIN_SEGMENT.fullmatch(part) else MASK for part in match["path"].split("/"))
    shown += match["host"] + path
    if match.end() < len(url):
        shown += f"?{MASK}"
    return shown


def url_secrets(url: str) -> set[str]:
    """The parts of a URL's path and query that `shown_url` leaves out."""
    match = _URL.match(url)
    if not match:
        return set()
    shown = shown_url(url)
    parts = re.split(r"[/?&=#]", url[match.start("path") :])
    return {part for part in parts if len(part) >= _MIN_PRESUMED_LENGTH and part not in shown}


class Mask:
    """Replaces secret values with ***, also where they are URL-encoded or have terminal codes inside them."""

    def __init__(self, values: Iterable[str]) -> None:
        spellings = {form for value in values for form in (value, quote(value, safe="", errors="replace"))}
        # Longest first, so that a secret that contains another is masked whole.
        self._values = sorted((value.encode(errors="replace") for value in spellings), key=len, reverse=True)

    def text(self, text: str) -> str:
        return self.data(text.encode(errors="replace")).decode(errors="replace")

    def data(self, data: bytes) -> bytes:
        if not (self._values and data):
            return data
        visible = _visible(data)
        has_invisible = len(visible) < len(data)
        for value in self._values:
            if has_invisible and value in visible:
                data = _mask_across_codes(data, value)
                visible = _visible(data)
            data = data.replace(value, MASK.encode())
        return data

    def split(self, data: bytes) -> tuple[bytes, bytes]:
        """Splits a stream's data into a masked start that can be shown, and a raw end that may begin a secret.

        The caller puts that end in front of the next data.
        """
        cut = self._safe_cut(data)
        if self._values and _may_hold_invisible(data):
            held_from = self._safe_cut_across_codes(data)
            if len(data) - held_from <= _MAX_HELD:
                cut = min(cut, held_from)
        return self.data(data[:cut]), data[cut:]

    def _safe_cut_across_codes(self, data: bytes) -> int:
        """Like `_safe_cut`, for a secret that has invisible sequences inside it."""
        unfinished = _UNFINISHED.search(data, max(0, len(data) - _MAX_CODE))
        if unfinished:
            data = data[: unfinished.start()]
        visible = _visible(data)
        visible_cut = self._safe_cut(visible)
        if visible_cut == len(visible):
            return len(data)
        return _RawPositions(data).of(visible_cut)

    def _safe_cut(self, data: bytes) -> int:
        """The position from which the data's end could be the start of a secret, or its length if it could not."""
        cut = len(data)
        for value in self._values:
            at = data.find(value[:1], max(0, len(data) - len(value) + 1))
            while 0 <= at < cut and not value.startswith(data[at:]):
                at = data.find(value[:1], at + 1)
            if at >= 0:
                cut = min(cut, at)
        # If the cut falls inside a complete secret, move it back to that secret's start.
        moved = cut < len(data)
        while moved:
            starts = (
                data.find(value, max(0, cut - len(value) + 1), cut + len(value) - 1) for value in self._values
            )
            earlier = min((at for at in starts if at >= 0), default=cut)
            moved = earlier < cut
            cut = earlier
        return cut


def _may_hold_invisible(data: bytes) -> bool:
    return len(data.translate(None, _INVISIBLE_STARTS)) < len(data)


def _visible(data: bytes) -> bytes:
    """The data without terminal codes, control characters and characters that have no width."""
    if _may_hold_invisible(data):
        return _INVISIBLE.sub(b"", data)
    return data


class _RawPositions:
    """Tells where a byte of `_visible(data)` stands in the data itself."""

    def __init__(self, data: bytes) -> None:
        self._starts = [0]  # where each unbroken piece starts in the visible data
        self._shifts = [0]  # how many bytes have been left out before it
        for match in _INVISIBLE.finditer(data):
            self._starts.append(match.start() - self._shifts[-1])
            self._shifts.append(self._shifts[-1] + len(match[0]))

    def of(self, index: int) -> int:
        return index + self._shifts[bisect_right(self._starts, index) - 1]


def _mask_across_codes(data: bytes, value: bytes) -> bytes:
    """Masks a value that has terminal codes inside it. The codes are kept, since one may switch a colour off."""
    positions, pieces, done = _RawPositions(data), list[bytes](), 0
    for match in re.finditer(re.escape(value), _visible(data)):
        start, end = positions.of(match.start()), positions.of(match.end() - 1) + 1
        pieces += [data[done:start], MASK.encode(), *_INVISIBLE.findall(data, start, end)]
        done = end
    return b"".join([*pieces, data[done:]])
