"""Mends the answers of servers that are only nearly OpenAI-compatible."""

import json
import secrets
from typing import Any

import httpx2
from openai import DefaultAsyncHttpxClient


def normalised_completion(body: dict[str, Any]) -> tuple[int, dict[str, Any]]:
    """The HTTP status and the body that OpenAI would have given."""
    choices = [choice for choice in body.get("choices") or () if isinstance(choice, dict)]
    if not choices or choices[0].get("finish_reason") == "error":
        error = body.get("error") or (choices and choices[0].get("error")) or "the reply broke off"
        code = error.get("code") if isinstance(error, dict) else None
        return code if isinstance(code, int) and 400 <= code < 600 else 502, {"error": error}

    usage = body.get("usage")
    usage = (
        {name: count for name, count in usage.items() if count is not None} if isinstance(usage, dict) else {}
    )
    usage = {"prompt_tokens": 0, "completion_tokens": 0, **usage}
    usage.setdefault("total_tokens", usage["prompt_tokens"] + usage["completion_tokens"])
    message = {"role": "assistant", **(choices[0].get("message") or {})}
    for call in message.get("tool_calls") or ():
        arguments = call["function"].get("arguments")
        call["function"]["arguments"] = (
            arguments if isinstance(arguments, str) else json.dumps(arguments or {})
        )
        call.update(id=call.get("id") or f"call_{secrets.token_hex(6)}", type=call.get("type") or "function")
    known = {name: value for name, value in body.items() if value is not None}
    choice = {**choices[0], "index": 0, "message": message}
    return 200, {
        "id": "",
        "model": "",
        "created": 0,
        **known,
        "object": "chat.completion",
        "choices": [choice],
        "usage": usage,
    }


class NormalisingClient(DefaultAsyncHttpxClient):
    async def send(self, request: httpx2.Request, **options: Any) -> httpx2.Response:
        response = await super().send(request, **options)
        if response.status_code != 200:
            return response
        try:
            status, body = normalised_completion(json.loads(await response.aread()))
        except (ValueError, TypeError, KeyError, AttributeError):
            status, body = 502, {"error": "its answer is not a chat completion; check `model.base_url`"}
        # Half of a surrogate pair could not be sent back.
        content = json.dumps(body, ensure_ascii=False).encode(errors="replace")
        return httpx2.Response(
            status, headers={"Content-Type": "application/json"}, content=content, request=request
        )
