"""Calls Feishu's API as an app: signs in, and renews the access token when it runs out."""

import time
from collections.abc import Mapping
from threading import Lock
from typing import Any

from gateway_bridge.platform import Refused, TryLater
from gateway_bridge.platform_kit import http
from gateway_bridge.platform_kit.robot_answers import Declined, before_sending
from gateway_bridge.platform_kit.robot_text import JSON, encoded
from gateway_bridge.platforms.feishu.answers import SIGN_IN_FIX, STALE_TOKEN, read_answer

_RENEW_EARLY_SECONDS = 300
TOO_MANY_CONNECTIONS = 1000040350
TOO_MANY_FIX = "Stop the other programs that listen as this app, or set FEISHU_RECEIVE=false."
_ENDPOINT_BUSY = (1, 1000040343)


class FeishuApp:
    """Calls the API with the app's access token, which lives for up to two hours."""

    def __init__(self, server: str, app_id: str, secret: str) -> None:
        self._server, self._url = server, f"{server}/open-apis"
        self._id, self._secret = app_id, secret
        self._lock = Lock()
        self._token, self._renew_at = "", 0.0

    def call(self, method: str, path: str, **options: Any) -> dict[str, Any]:
        token = self._valid_token()
        try:
            return self._call(token, method, path, options)
        except Declined as error:
            if error.code not in STALE_TOKEN:
                raise
        return self._call(self._valid_token(stale=token), method, path, options)

    def url_and_token(self, path: str) -> tuple[str, str]:
        """What a caller needs to make a request by itself, such as one whose answer is a file."""
        return self._url + path, self._valid_token()

    def endpoint(self) -> dict[str, Any]:
        """The address and the settings for one long connection."""
        url = f"{self._server}/callback/ws/endpoint"
        try:
            body = self._post_secret(url, {"AppID": self._id, "AppSecret": self._secret})
        except Declined as error:
            if error.code in _ENDPOINT_BUSY:
                raise TryLater(error.cause) from None
            if error.code == TOO_MANY_CONNECTIONS:
                raise Refused(error.cause, TOO_MANY_FIX) from None
            raise Refused(error.cause, SIGN_IN_FIX) from None
        if not (body.get("data") or {}).get("URL"):
            raise TryLater("the answer names no address for the long connection")
        return dict(body["data"])

    def _call(self, token: str, method: str, path: str, options: Mapping[str, Any]) -> dict[str, Any]:
        headers = {"Authorization": f"Bearer {token}"}
        if "content" in options:
            headers |= JSON
        return read_answer(
            http.request(method, self._url + path, headers=headers, **options), "FEISHU", token
        )

    def _valid_token(self, stale: str = "") -> str:
        """The access token. It is renewed if it is about to run out, or is the `stale` one that was refused."""
        with self._lock, before_sending():
            if self._token == stale or time.monotonic() >= self._renew_at:
                asked = time.monotonic()
                body = self._sign_in()
                self._token = body["tenant_access_token"]
                self._renew_at = asked + body.get("expire", 0) - _RENEW_EARLY_SECONDS
            return self._token

    def _sign_in(self) -> dict[str, Any]:
        url = f"{self._url}/auth/v3/tenant_access_token/internal"
        try:
            body = self._post_secret(url, {"app_id": self._id, "app_secret": self._secret})
        except Declined as error:
            raise Refused(error.cause, SIGN_IN_FIX) from None
        if not body.get("tenant_access_token"):
            raise TryLater("the answer to signing in holds no token")
        return body

    def _post_secret(self, url: str, fields: dict[str, str]) -> dict[str, Any]:
        """Makes a request that carries the app's secret in place of a token."""
        answer = http.request("POST", url, content=encoded(fields), headers=JSON)
        return read_answer(answer, "FEISHU", self._secret)
