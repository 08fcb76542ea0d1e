"""Adds `model.extra` to the requests of Google's and Mistral's SDKs, for which pydantic-ai has no such setting."""

import json
from typing import Any

import httpx2

_TIMEOUT_SECONDS = 600  # each request sets its own, but pydantic-ai warns of a client with a short one


def _merged(body: object, extra: object) -> object:
    """Groups are merged field by field, so that `generationConfig` in `extra` keeps the limit of tokens."""
    if not (isinstance(body, dict) and isinstance(extra, dict)):
        return extra
    return body | {name: _merged(body.get(name), value) for name, value in extra.items()}


def with_body(request: httpx2.Request, body: object) -> httpx2.Request:
    """A copy of the request that has another JSON body."""
    headers = request.headers.copy()
    headers.pop("Content-Length", None)
    return httpx2.Request(
        request.method, request.url, headers=headers, json=body, extensions=request.extensions
    )


class ExtraFieldsClient(httpx2.AsyncClient):
    def __init__(self, extra: dict[str, Any]) -> None:
        super().__init__(timeout=_TIMEOUT_SECONDS)
        self._extra = extra

    async def send(self, request: httpx2.Request, **options: Any) -> httpx2.Response:
        if self._extra:
            request = with_body(request, _merged(json.loads(request.content), self._extra))
        return await super().send(request, **options)
