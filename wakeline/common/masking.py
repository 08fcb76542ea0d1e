"""Keeps known secret values out of what is stored, sent or logged."""

import re
from bisect import bisect_right
from collections.abc import Iterable, Mapping
from functools import lru_cache
from urllib.parse import quote, unquote

MASK = "***"
# Shorter values turn up in ordinary output, and masking them there would also give them away.
_SHORTEST_SECRET = 4
_SHORTEST_UNKNOWN = 8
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
# What a terminal or a chat does not show. With these inside it, a secret still reads as the secret.
_UNSEEN = re.compile(
    rb"\x1b\[[0-?]*[ -/]*[@-~]|\xc2\x9b[0-?]*[ -/]*[@-~]"  # colours and cursor moves
    rb"|\x1b[\]PX^_][^\x07\x1b\n]*(?:\x07|\x1b\\)"  # window titles and links
    rb"|\x1b[ -/]*[0-~]|\x1b"  # other terminal codes
    rb"|[\x00-\x08\x0e-\x1a\x1c-\x1f\x7f]+|\xc2[\x80-\x9f]"  # control characters
    rb"|\xc2\xad|\xe2\x80[\x8b-\x8f]|\xe2\x81\xa0|\xef\xbb\xbf"  # characters without width
)
# The start of one of those, at the end of a stream's data.
_UNFINISHED = re.compile(
    rb"(?:(?:\x1b\[|\xc2\x9b)[0-?]*[ -/]*|\x1b[\]PX^_][^\x07\x1b\n]*\x1b?|\x1b[ -/]*"
    rb"|\xc2|\xe2[\x80\x81]?|\xef\xbb?)\Z"
)
# Each of them starts with one of these bytes. Looking for these first is many times quicker.
_UNSEEN_STARTS = bytes([*range(0x09), *range(0x0E, 0x20), 0x7F, 0xC2, 0xE2, 0xEF])
# A stream holds back no more than this, so that endless codes after the start of a secret cannot fill the memory.
_MAX_HELD = 64 * 1024
_MAX_CODE = 4096


def secret_values(variables: Mapping[str, str], *, presume: bool) -> set[str]:
    """The values to mask. With `presume`, as for a .env file, any value that is not known to be plain."""
    return set().union(*(_secrets_in(name, value, presume) for name, value in variables.items()))


@lru_cache(maxsize=1024)  # each run asks about the same variables
def _secrets_in(name: str, value: str, presume: bool) -> frozenset[str]:
    found = {unquote(password) for password in _URL_PASSWORD.findall(value)}
    named = _SECRET_NAME.search(name)
    if presume or named:
        found.update(url_secrets(value))
    plain = (_PLAIN_NAME.search(name) and not re.fullmatch(r"APPRISE_.*URL", name)) or value.lower() in (
        "true",
        "false",
    )
    if not plain and (named or (presume and len(value) >= _SHORTEST_UNKNOWN)):
        found.add(value.strip())
        found.update(line.strip() for line in value.splitlines() if len(line) >= 2 * _SHORTEST_UNKNOWN)
    return frozenset(secret for secret in found if len(secret) >= _SHORTEST_SECRET)


def shown_url(url: str) -> str:
    """A URL without its user, its query and any part of its path that may be a key."""
    match = _URL.match(url)
    if not match:
        return url if re.fullmatch(r"\$\{\w+\}", url) else MASK
    path = "/".join(part if _PLAIN_SEGMENT.fullmatch(part) else MASK for part in match["path"].split("/"))
    query = f"?{MASK}" if match.end() < len(url) else ""
    return f"{match['scheme']}{MASK + '@' if match['user'] else ''}{match['host']}{path}{query}"


def url_secrets(url: str) -> set[str]:
    """The parts of a URL's path and query that `shown_url` leaves out."""
    shown = shown_url(url)
    parts = re.split(r"[/?&=#]", url[match.start("path") :]) if (match := _URL.match(url)) else []
    return {part for part in parts if len(part) >= _SHORTEST_UNKNOWN and part not in shown}


class Mask:
    def __init__(self, values: Iterable[str]) -> None:
        spellings = {form for value in values for form in (value, quote(value, safe="", errors="replace"))}
        # Longest first, so that a secret that contains another is masked whole.
        self._values = sorted((value.encode(errors="replace") for value in spellings), key=len, reverse=True)

    def text(self, text: str) -> str:
        return self.data(text.encode(errors="replace")).decode(errors="replace")

    def data(self, data: bytes) -> bytes:
        if not self._values:
            return data
        seen = _seen(data)
        has_unseen = len(seen) < len(data)
        for value in self._values:
            if has_unseen and value in seen:
                data = _mask_parted(data, value)
                seen = _seen(data)
            data = data.replace(value, MASK.encode())
        return data

    def split(self, data: bytes) -> tuple[bytes, bytes]:
        """The masked start of a stream's data, and the raw rest, which may be the start of a secret."""
        cut = self._safe_cut(data)
        if self._values and _may_hold_unseen(data):
            unfinished = _UNFINISHED.search(data, max(0, len(data) - _MAX_CODE))
            finished = data[: unfinished.start()] if unfinished else data
            seen = _seen(finished)
            seen_cut = self._safe_cut(seen)
            held_from = len(finished) if seen_cut == len(seen) else _Places(finished).of(seen_cut)
            if len(data) - held_from <= _MAX_HELD:
                cut = min(cut, held_from)
        return self.data(data[:cut]), data[cut:]

    def _safe_cut(self, data: bytes) -> int:
        """Where the end of the data begins that may be the start of a secret."""
        cut = len(data)
        for value in self._values:
            at = data.find(value[:1], max(0, len(data) - len(value) + 1))
            while 0 <= at < cut and not value.startswith(data[at:]):
                at = data.find(value[:1], at + 1)
            cut = min(cut, at) if at >= 0 else cut
        # The cut must not part a secret that is already whole.
        moved = cut < len(data)
        while moved:
            starts = (
                data.find(value, max(0, cut - len(value) + 1), cut + len(value) - 1) for value in self._values
            )
            earlier = min((at for at in starts if at >= 0), default=cut)
            moved, cut = earlier < cut, earlier
        return cut


def _may_hold_unseen(data: bytes) -> bool:
    return len(data.translate(None, _UNSEEN_STARTS)) < len(data)


def _seen(data: bytes) -> bytes:
    """The data without terminal codes, control characters and characters that have no width."""
    return _UNSEEN.sub(b"", data) if _may_hold_unseen(data) else data


class _Places:
    """Tells where a byte of `_seen(data)` stands in the data itself."""

    def __init__(self, data: bytes) -> None:
        self._starts = [0]  # where each unbroken stretch starts in what is seen
        self._shifts = [0]  # how many bytes have been left out before it
        for match in _UNSEEN.finditer(data):
            self._starts.append(match.start() - self._shifts[-1])
            self._shifts.append(self._shifts[-1] + len(match[0]))

    def of(self, index: int) -> int:
        return index + self._shifts[bisect_right(self._starts, index) - 1]


def _mask_parted(data: bytes, value: bytes) -> bytes:
    """Masks a value that has codes inside it. The codes stay, so that a colour which they end does end."""
    places, pieces, done = _Places(data), list[bytes](), 0
    for match in re.finditer(re.escape(value), _seen(data)):
        start, end = places.of(match.start()), places.of(match.end() - 1) + 1
        pieces += [data[done:start], MASK.encode(), *_UNSEEN.findall(data, start, end)]
        done = end
    return b"".join([*pieces, data[done:]])
