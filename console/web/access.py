"""Who may use the web server: the API token, and the signed passes that stand in for it in a browser.

A pass is an expiry time with a signature made from the token. Login links and session cookies hold passes, so the
token itself never reaches a browser.
"""

import hashlib
import hmac
import os
import re
import secrets
import time
from contextlib import suppress
from typing import Literal

from wakeline.common.errors import BadInput
from wakeline.config.home import Home, write_if_absent, write_private

Purpose = Literal["link", "session"]
# A link lands in logs and in the browser's history, so it expires soon. A session is renewed by use.
LIFETIME: dict[Purpose, int] = {"link": 24 * 3600, "session": 30 * 24 * 3600}
_PASS = re.compile(r"([0-9]{1,12})\.[0-9a-f]{32}")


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

    def share_token_with_clients(self) -> None:
        """Leaves a copy of the server's WAKELINE_TOKEN in the home, or removes an old copy."""
        with suppress(OSError):  # a full disk must not stop a restart
            if self._env_token:
                write_private(self._shared_token_file, self._env_token + "\n")
            else:
                self._shared_token_file.unlink(missing_ok=True)

    def is_token(self, given: str) -> bool:
        return _equal_in_constant_time(given, self.token)

    def new_pass(self, purpose: Purpose) -> str:
        return self._signed(purpose, int(time.time()) + LIFETIME[purpose])

    def is_valid_pass(self, purpose: Purpose, given: str) -> bool:
        found = _PASS.fullmatch(given)
        if not found:
            return False
        expires = int(found[1])
        return _equal_in_constant_time(given, self._signed(purpose, expires)) and expires > time.time()

    def login_link(self, url: str) -> str:
        return f"{url.rstrip('/')}/login?pass={self.new_pass('link')}"

    def _signed(self, purpose: Purpose, expires: int) -> str:
        signature = hmac.new(self.token.encode(), f"{purpose} {expires}".encode(), "sha256").hexdigest()
        return f"{expires}.{signature[:32]}"
