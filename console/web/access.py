"""The token, and the passes made from it. A link or a cookie holds a pass, so the token never reaches a browser."""

import hashlib
import hmac
import os
import re
import secrets
import time
from contextlib import suppress
from typing import Literal

from wakeline.common.errors import BadInput
from wakeline.config.home import Home, write_first, write_private

Purpose = Literal["link", "session"]
# A link lands in logs and in the browser's history, so it lapses soon. A session is renewed by use.
LIFETIME: dict[Purpose, int] = {"link": 24 * 3600, "session": 30 * 24 * 3600}
_PASS = re.compile(r"([0-9]{1,12})\.[0-9a-f]{32}")


def _same(given: str, right: str) -> bool:
    # Digests have one length, so the time taken does not tell the token's either.
    digests = (hashlib.sha256(text.encode(errors="replace")).digest() for text in (given, right))
    return hmac.compare_digest(*digests)


def _kept_token(home: Home) -> str:
    path = home.state / "token"
    if not path.exists():
        home.make_folders()
        write_first(path, secrets.token_hex(24) + "\n")
    if token := path.read_text(errors="replace").strip():
        return token
    raise BadInput(f"{path} is empty", "Remove it, and a new token is made.")


class WebAccess:
    def __init__(self, home: Home, *, as_client: bool = False) -> None:
        """A client's shell may lack the WAKELINE_TOKEN that its server was started with."""
        self._given = os.environ.get("WAKELINE_TOKEN", "").strip()
        self._served = home.state / "token.given"
        served = self._served.read_text().strip() if as_client and self._served.exists() else ""
        self.token = self._given or served or _kept_token(home)
        if not re.fullmatch(r"[!-~]+", self.token):
            fix = "Use ASCII letters, digits and punctuation, as `openssl rand -hex 24` prints."
            raise BadInput("it cannot be sent in an HTTP header", fix, field="WAKELINE_TOKEN")
        # Browsers share a host's cookies between its ports, and so between homes.
        self.cookie = f"wakeline-{home.id[:8]}"

    def tell_clients(self) -> None:
        with suppress(OSError):  # a full disk must not stop a restart
            if self._given:
                write_private(self._served, self._given + "\n")
            else:
                self._served.unlink(missing_ok=True)

    def is_token(self, given: str) -> bool:
        return _same(given, self.token)

    def new_pass(self, purpose: Purpose) -> str:
        return self._signed(purpose, int(time.time()) + LIFETIME[purpose])

    def is_pass(self, purpose: Purpose, given: str) -> bool:
        found = _PASS.fullmatch(given)
        return bool(
            found and _same(given, self._signed(purpose, int(found[1]))) and int(found[1]) > time.time()
        )

    def login_link(self, url: str) -> str:
        return f"{url.rstrip('/')}/login?pass={self.new_pass('link')}"

    def _signed(self, purpose: Purpose, until: int) -> str:
        signature = hmac.new(self.token.encode(), f"{purpose} {until}".encode(), "sha256").hexdigest()
        return f"{until}.{signature[:32]}"
