"""Keeps known secret values out of what is stored, sent or logged."""

import re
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
        for value in self._values:
            data = data.replace(value, MASK.encode())
        return data

    def split(self, data: bytes) -> tuple[bytes, bytes]:
        """The masked start of a stream's data, and the raw rest, which may be the start of a secret."""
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
        return self.data(data[:cut]), data[cut:]
