"""Takes messages from Wakeline's outbox, and sends them with the gateway's own connections.

It is a platform only because Hermes then serves POST /api/platforms/wakeline/events for it. It has no chats of its own.
The other end is gateway_bridge/platforms/hermes.py.
"""

import asyncio
import hmac
from typing import Any

from gateway.config import Platform
from gateway.platforms.base import BasePlatformAdapter, SendResult, classify_send_error

from .link import ask

_MAX_REMEMBERED = 1000
_LASTING_ERRORS = ("forbidden", "not_found", "too_long", "bad_format")
_NO_CHATS = ("wakeline", "api_server", "webhook")

Answer = dict[str, Any]


def register(ctx: Any) -> None:
    ctx.register_platform(
        name="wakeline", label="Wakeline", adapter_factory=WakelineAdapter, check_fn=lambda: True
    )


class WakelineAdapter(BasePlatformAdapter):  # type: ignore[misc]
    def __init__(self, config: Any) -> None:
        super().__init__(config, Platform("wakeline"))
        # The latest sends by their keys. If Wakeline gives up waiting and asks again, nothing is sent twice.
        self._sends: dict[str, asyncio.Task[Answer]] = {}

    async def connect(self, **_: Any) -> bool:
        self._mark_connected()
        return True

    async def disconnect(self) -> None:
        self._mark_disconnected()

    async def send(self, *_: Any, **__: Any) -> Any:
        return SendResult(success=False, error="Wakeline has no chats of its own")

    async def get_chat_info(self, chat_id: str) -> Answer:
        return {"name": chat_id, "type": "dm"}

    def verify_http_event_request(self, authorization: str) -> tuple[bool, str]:
        """Hermes leaves this route's check to us. It takes the same key as the rest of its API."""
        key = self.gateway_runner.config.platforms[Platform.API_SERVER].extra.get("key")
        is_right = bool(key) and hmac.compare_digest(authorization.encode(), f"Bearer {key}".encode())
        return is_right, "invalid_api_key"

    async def dispatch_http_event(self, request: dict[str, Any]) -> Answer:
        """An `error` that comes with a `fix` will not pass by itself. Wakeline tries again after any other."""
        if request.get("action") != "send":
            return await self._check()
        key = request["key"]
        if key not in self._sends:
            self._sends[key] = asyncio.create_task(self._send(request))
        if len(self._sends) > _MAX_REMEMBERED:
            del self._sends[next(iter(self._sends))]
        answer = await asyncio.shield(self._sends[key])
        if not answer.get("ok"):
            self._sends.pop(key, None)
        return answer

    def _chat_adapters(self) -> dict[str, Any]:
        adapters = self.gateway_runner.adapters.items()
        return {platform.value: each for platform, each in adapters if platform.value not in _NO_CHATS}

    async def _check(self) -> Answer:
        answer = await asyncio.to_thread(ask, "check")
        if "error" in answer:
            return {"error": "the plugin cannot reach Wakeline", "fix": answer["error"]}
        return {"ok": True, "platforms": sorted(self._chat_adapters())}

    async def _send(self, request: dict[str, Any]) -> Answer:
        name = request["platform"]
        adapter = self._chat_adapters().get(name)
        if adapter is None:
            return self._not_connected(name)
        metadata = {"notify": True}
        if request["thread"]:
            metadata["thread_id"] = request["thread"]
        if name == "ntfy":  # its adapter would otherwise ignore the chat
            metadata["publish_topic"] = request["chat"]
        try:
            result = await adapter.send(chat_id=request["chat"], content=request["text"], metadata=metadata)
        except Exception as error:
            return {"error": f"Hermes's {name} failed: {error!r}", "unsure": True}
        if result.success:
            return {"ok": True}
        cause = f"Hermes could not send to {name}: {result.error}"
        kind = result.error_kind or classify_send_error(None, result.error or "")
        if kind in _LASTING_ERRORS:
            return {"error": cause, "fix": "Check the chat's id, and that Hermes may write there."}
        # Hermes does not tell whether a failed send may have arrived, unless it was turned away for its pace.
        return {"error": cause, "retry_after": result.retry_after, "unsure": kind != "rate_limited"}

    def _not_connected(self, name: str) -> Answer:
        platforms = self.gateway_runner.config.platforms.items()
        enabled = sorted({platform.value for platform, config in platforms if config.enabled} - {*_NO_CHATS})
        if name in enabled:
            return {"error": f"Hermes is not connected to {name} just now"}
        fix = f"Set it up with `hermes gateway setup`. It has: {', '.join(enabled) or 'none'}."
        return {"error": f"Hermes has no platform {name}", "fix": fix}
