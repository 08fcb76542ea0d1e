"""Who may use the web server: the API token, scoped tokens, and the signed passes that stand in for them in a browser.

A pass is an expiry time with a signature made from the token. Login links and session cookies hold passes, so the
token itself never reaches a browser. The pass of a scoped token also has that token's name, and ends with it.
"""

import hashlib
import hmac
import os
import re
import secrets
import time
from contextlib import suppress
from typing import Literal, NamedTuple

from console.web.address import base_path
from console.web.tokens import ScopedToken, ScopedTokens
from wakeline.common.errors import BadInput, NotFound
from wakeline.config.home import Home, write_if_absent, write_private

Purpose = Literal["link", "session"]
# A link lands in logs and in the browser's history, so it expires soon. A session is renewed by use.
LIFETIME: dict[Purpose, int] = {"link": 24 * 3600, "session": 30 * 24 * 3600}
# A scoped token's link is a wall display's start page, so it works until the token is revoked.
_SCOPED_LINK_LIFETIME = 100 * 366 * 24 * 3600
_PASS = re.compile(r"([0-9]{1,12})\.[0-9a-f]{32}(?:\.([a-z0-9_-]{1,64}))?")


class Visitor(NamedTuple):
    """Someone whose credentials are good."""

    token: ScopedToken | None  # None for the owner, who may do everything


OWNER = Visitor(None)


def _equal_in_constant_time(given: str, expected: str) -> bool:
    # Digests all have one length, so the time that this takes does not reveal the token's length either.
    given_digest = hashlib.sha256(given.encode(errors="replace")).digest()
    expected_digest = hashlib.sha256(expected.encode(errors="replace")).digest()
    return hmac.compare_digest(given_digest, expected_digest)


def _stored_token(home: Home) -> str:
    """The token in `state/token`, which is made on first use."""
    path = home.state / "token"
    if not path.exists():
        home.make_folders()
        write_if_absent(path, secrets.token_hex(24) + "\n")
    token = path.read_text(errors="replace").strip()
    if not token:
        raise BadInput(f"{path} is empty", "Remove it, and a new token is made.")
    return token


class WebAccess:
    def __init__(self, home: Home, *, as_client: bool = False) -> None:
        """The token is WAKELINE_TOKEN, or else the home's own.

        A client's shell may lack the WAKELINE_TOKEN that the server was started with. With `as_client`, the copy
        that the server left in the home is used then.
        """
        self._env_token = os.environ.get("WAKELINE_TOKEN", "").strip()
        self._shared_token_file = home.state / "token.given"
        shared_token = ""
        if as_client and self._shared_token_file.exists():
            shared_token = self._shared_token_file.read_text().strip()
        self.token = self._env_token or shared_token or _stored_token(home)
        if not re.fullmatch(r"[!-~]+", self.token):
            fix = "Use ASCII letters, digits and punctuation, as `openssl rand -hex 24` prints."
            raise BadInput("it cannot be sent in an HTTP header", fix, field="WAKELINE_TOKEN")
        # Browsers share cookies between the ports of a host, so each home needs its own cookie name.
        self.cookie = f"wakeline-{home.id[:8]}"
        self.base_path = base_path()
        if (
            self.base_path
        ):  # a browser would also send an older cookie of that name, which is for the whole host
            self.cookie += f"-{hashlib.sha256(self.base_path.encode()).hexdigest()[:4]}"
        self.scoped_tokens = ScopedTokens(home)

    def share_token_with_clients(self) -> None:
        """Leaves a copy of the server's WAKELINE_TOKEN in the home, or removes an old copy."""
        with suppress(OSError):  # a full disk must not stop a restart
            if self._env_token:
                write_private(self._shared_token_file, self._env_token + "\n")
            else:
                self._shared_token_file.unlink(missing_ok=True)

    def visitor_with_token(self, given: str) -> Visitor | None:
        if _equal_in_constant_time(given, self.token):
            return OWNER
        token = self.scoped_tokens.with_secret(given)
        return Visitor(token) if token else None

    def new_pass(self, purpose: Purpose, visitor: Visitor = OWNER) -> str:
        lifetime = LIFETIME[purpose]
        if visitor.token and purpose == "link":
            lifetime = _SCOPED_LINK_LIFETIME
        return self._signed(purpose, int(time.time()) + lifetime, visitor)

    def visitor_with_pass(self, purpose: Purpose, given: str) -> Visitor | None:
        found = _PASS.fullmatch(given)
        if not found:
            return None
        expires, name, visitor = int(found[1]), found[2], OWNER
        if name:
            try:
                visitor = Visitor(self.scoped_tokens.named(name))
            except NotFound:
                return None
        if _equal_in_constant_time(given, self._signed(purpose, expires, visitor)) and expires > time.time():
            return visitor
        return None

    def login_link(self, url: str, visitor: Visitor = OWNER) -> str:
        return f"{url.rstrip('/')}/login?pass={self.new_pass('link', visitor)}"

    def _signed(self, purpose: Purpose, expires: int, visitor: Visitor) -> str:
        message, ending = f"{purpose} {expires}", ""
        if visitor.token:
            # With the digest, the pass does not fit a later token of the same name.
            message += f" {visitor.token.digest}"
            ending = f".{visitor.token.name}"
        signature = hmac.new(self.token.encode(), message.encode(), "sha256").hexdigest()
        return f"{expires}.{signature[:32]}{ending}"
