"""Normalises the answers of servers that are only nearly OpenAI-compatible, so that OpenAI's SDK accepts them."""

import json
import secrets
from typing import Any

import httpx2
from openai import DefaultAsyncHttpxClient

from worker.agent.extra_fields import with_body


def normalised_completion(body: dict[str, Any]) -> tuple[int, dict[str, Any]]:
    """The HTTP status and the body that OpenAI would have given."""
    choices = [choice for choice in body.get("choices") or () if isinstance(choice, dict)]
    if not choices:
        return _error_answer(body.get("error"))
    choice = choices[0]
    if choice.get("finish_reason") == "error":
        return _error_answer(body.get("error") or choice.get("error"))

    message = {"role": "assistant", **(choice.get("message") or {})}
    for call in message.get("tool_calls") or ():
        _normalise_tool_call(call)
    return 200, {
        "id": "",
        "model": "",
        "created": 0,
        "provider": "",  # OpenRouter's class requires it
        **_without_nulls(body),
        "object": "chat.completion",
        "choices": [{**choice, "index": 0, "message": message}],
        "usage": _normalised_usage(body.get("usage")),
    }


def _error_answer(error: object) -> tuple[int, dict[str, Any]]:
    """For a failure that the server sent with status 200. Its code becomes the status, if it is a fitting one."""
    body = {"error": error or "the reply broke off"}
    if isinstance(error, dict):
        code = error.get("code")
        if isinstance(code, int) and 400 <= code < 600:
            return code, body
    return 502, body


def _normalise_tool_call(call: dict[str, Any]) -> None:
    arguments = call["function"].get("arguments")
    if not isinstance(arguments, str):
        call["function"]["arguments"] = json.dumps(arguments or {})
    call["id"] = call.get("id") or f"call_{secrets.token_hex(6)}"
    call["type"] = call.get("type") or "function"


def _normalised_usage(given: object) -> dict[str, Any]:
    usage: dict[str, Any] = {"prompt_tokens": 0, "completion_tokens": 0}
    if isinstance(given, dict):
        usage |= _without_nulls(given)
    usage.setdefault("total_tokens", usage["prompt_tokens"] + usage["completion_tokens"])
    # pydantic-ai reads `cost` from OpenRouter alone. From any other server, it reads a cost in this field.
    usage.setdefault("logfire_ai_gateway", {"cost": usage.get("cost")})
    return usage


def _without_nulls(fields: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value is not None}


async def _wants_newer_limit_field(request: httpx2.Request, response: httpx2.Response) -> bool:
    """Whether the server refused `max_tokens`, as OpenAI's reasoning models do under any name that a gateway gives."""
    if response.status_code != 400 or b"max_completion_tokens" not in await response.aread():
        return False
    return "max_tokens" in json.loads(request.content) and "unsupported" in response.text.lower()


class NormalisingClient(DefaultAsyncHttpxClient):
    async def send(self, request: httpx2.Request, **options: Any) -> httpx2.Response:
        response = await super().send(request, **options)
        if not request.url.path.endswith("/chat/completions"):
            return response
        if await _wants_newer_limit_field(request, response):
            fields = json.loads(request.content)
            fields["max_completion_tokens"] = fields.pop("max_tokens")
            response = await super().send(with_body(request, fields), **options)
        if response.status_code != 200:
            return response
        try:
            status, body = normalised_completion(json.loads(await response.aread()))
        except (ValueError, TypeError, KeyError, AttributeError):
            status, body = 502, {"error": "its answer is not a chat completion; check `model.base_url`"}
        # This replaces a lone half of a surrogate pair, which could not be sent back in the next request.
        content = json.dumps(body, ensure_ascii=False).encode(errors="replace")
        return httpx2.Response(
            status, headers={"Content-Type": "application/json"}, content=content, request=request
        )
