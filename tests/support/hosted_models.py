"""Stand-ins for the hosted model providers. Each replies in its provider's way, and refuses what that one refuses.

The rules come from the providers' documents, from their SDKs, and from refusals that users have quoted in public.
"""

import base64
import json
import re
from dataclasses import dataclass
from itertools import pairwise

from tests.support.model import (
    TOKENS_IN,
    TOKENS_OUT,
    Call,
    Fail,
    ScriptedModel,
    anthropic_reply,
    openai_reply,
)

KEY = "key-of-the-provider"
CACHED = 80  # of TOKENS_IN, for a request that uses Anthropic's cache


@dataclass
class Broken:
    """A step whose reply the server stops half-way, with this finish reason."""

    reason: str


class Refusal(Exception):
    def __init__(self, message, status=400):
        self.message, self.status = message, status


def require(condition, message, status=400):
    if not condition:
        raise Refusal(message, status)


def nested(value):
    """Each dict within a JSON value."""
    if isinstance(value, dict):
        yield value
        value = list(value.values())
    if isinstance(value, list):
        for item in value:
            yield from nested(item)


class HostedModel(ScriptedModel):
    """A server of chat completions. Its subclasses add their provider's rules."""

    provider = "custom"
    model = "small"
    path = "/v1/chat/completions"
    limit_field = "max_tokens"
    max_tools = None

    def settings(self, more=""):
        return f"model: {{default: {self.model}, {self.address()}, retry_delay: 0.01, {more}}}\n"

    def address(self):
        return f"provider: {self.provider}, base_url: '{self.url}', api_key: {KEY}"

    def limit_of(self, body):
        """The limit of tokens that this server would obey."""
        return body.get(self.limit_field)

    def schemas(self, body):
        return [tool.get("function", tool)["parameters"] for tool in body.get("tools", [])]

    def _answer(self, request):
        self.requests.append(request)
        try:
            require(request.path.partition("?")[0] == self.path, "no such route", 404)
            require(request.key == KEY, "wrong key", 401)
            self.check_tools(self.schemas(request.body))
            self.check(request.body)
            step = self._next_step()
            if isinstance(step, Fail):
                raise Refusal(step.message, step.status)
        except Refusal as refusal:
            return refusal.status, self.error(refusal)
        if isinstance(step, dict):
            return 200, step
        return 200, self.reply(step, f"{len(self.requests):09}")

    def error(self, refusal):
        return {"error": {"message": refusal.message, "type": "invalid_request_error"}}

    def check_tools(self, schemas):
        if self.max_tools:
            too_many = (
                f"Invalid 'tools': array too long. Expected an array with maximum length {self.max_tools}"
            )
            require(len(schemas) <= self.max_tools, too_many)
        for number, schema in enumerate(schemas):
            is_plain = schema.get("type") == "object" and not schema.keys() & {
                "oneOf",
                "anyOf",
                "allOf",
                "not",
            }
            require(
                is_plain, f"tools[{number}]: the top level must be an object, without oneOf, anyOf or allOf"
            )
            for part in nested(schema):
                require(
                    part.get("type") != "array" or "items" in part, f"tools[{number}]: array without items"
                )

    def check(self, body):
        messages = body["messages"]
        asked = [call["id"] for message in messages for call in message.get("tool_calls") or []]
        answered = [message["tool_call_id"] for message in messages if message["role"] == "tool"]
        require(asked == answered, "each tool call must be followed by its result")
        for message in messages:
            if message["role"] == "assistant":
                self.check_earlier_reply(message, body)

    def check_earlier_reply(self, message, body):
        pass

    def reasoning(self, call_id):
        """The fields that come with a reply, and that the provider may want back."""
        return {}

    def reply(self, step, call_id):
        body = openai_reply("Half a sen" if isinstance(step, Broken) else step, call_id)
        (choice,) = body["choices"]
        choice["message"] |= self.reasoning(call_id)
        if isinstance(step, Broken):
            choice["finish_reason"] = step.reason
        return body | {"id": f"reply-{call_id}", "model": self.model}


class OpenAIChat(HostedModel):
    """A reasoning model of OpenAI's behind a gateway that gives it another name, as Azure does."""

    model, limit_field, max_tools = "my-deployment", "max_completion_tokens", 128

    def check(self, body):
        super().check(body)
        require(
            "max_tokens" not in body,
            "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead.",
        )


class OpenAIResponses(HostedModel):
    provider, model, path, limit_field = "openai", "gpt-5.6", "/v1/responses", "max_output_tokens"

    def check(self, body):
        items = body["input"]
        for before, item in pairwise(items):
            if item.get("type") == "reasoning" and body.get("store") is False:
                require(item.get("encrypted_content") == f"sealed-{item['id']}", "Item not found", 404)
            if item.get("id", "").startswith("fc_"):
                require(
                    before.get("type") == "reasoning", "function_call was provided without its reasoning item"
                )
        asked = [item["call_id"] for item in items if item.get("type") == "function_call"]
        answered = [item["call_id"] for item in items if item.get("type") == "function_call_output"]
        require(asked == answered, "No tool output found for function call")

    def reply(self, step, call_id):
        thought = {"type": "reasoning", "id": f"rs_{call_id}", "summary": []}
        if "reasoning.encrypted_content" in self.requests[-1].body.get("include", []):
            thought["encrypted_content"] = f"sealed-rs_{call_id}"
        if isinstance(step, Call):
            item = {"type": "function_call", "id": f"fc_{call_id}", "call_id": f"call_{call_id}"}
            item |= {"name": step.name, "arguments": json.dumps(step.arguments)}
        else:
            text = {"type": "output_text", "text": str(step), "annotations": []}
            item = {"type": "message", "id": f"msg_{call_id}", "role": "assistant", "content": [text]}
        return {
            "id": f"resp_{call_id}",
            "object": "response",
            "created_at": 1_800_000_000,
            "model": self.model,
            "status": step.reason if isinstance(step, Broken) else "completed",
            "output": [thought, item],
            "usage": {"input_tokens": TOKENS_IN, "output_tokens": TOKENS_OUT},
        }


class Ollama(HostedModel):
    provider, model = "ollama", "qwen3:8b"


class OpenRouter(HostedModel):
    provider, model = "openrouter", "google/gemini-3-pro-preview"

    def reasoning(self, call_id):
        detail = {"type": "reasoning.encrypted", "id": call_id, "data": f"sealed-{call_id}"}
        return {"reasoning_details": [detail | {"format": "google-gemini-v1", "index": 0}]}

    def check_earlier_reply(self, message, body):
        sealed = [detail.get("data") for detail in message.get("reasoning_details", [])]
        for call in message.get("tool_calls") or []:
            require(f"sealed-{call['id']}" in sealed, "Function call is missing a thought_signature")

    def reply(self, step, call_id):
        body = super().reply(step, call_id)
        return body | {"provider": "Google", "usage": body["usage"] | {"cost": 0.25}}

    def error(self, refusal):
        metadata = {"provider_name": "Google", "raw": json.dumps(super().error(refusal))}
        return {"error": {"message": "Provider returned error", "code": refusal.status, "metadata": metadata}}


class DeepSeek(HostedModel):
    provider, model, max_tools = "deepseek", "deepseek-v4-pro", 128

    def reasoning(self, call_id):
        return {"reasoning_content": "" if int(call_id) == 1 else f"thought {call_id}"}

    def check_earlier_reply(self, message, body):
        is_there = isinstance(message.get("reasoning_content"), str)
        require(is_there or not body.get("tools"), "The `reasoning_content` must be passed back to the API.")


class Moonshot(HostedModel):
    provider, model, max_tools = "moonshot", "kimi-k2.6", 128

    def reasoning(self, call_id):
        return {"reasoning_content": f"thought {call_id}"}

    def check_earlier_reply(self, message, body):
        is_there = message.get("reasoning_content") or not message.get("tool_calls")
        require(
            is_there, "thinking is enabled but reasoning_content is missing in assistant tool call message"
        )

    def check_tools(self, schemas):
        super().check_tools(schemas)
        for part in nested(schemas):
            require(not ("anyOf" in part and "type" in part), "type should be defined in anyOf items")
            require(
                part.get("$ref", "#/$defs/").startswith("#/$defs/"), "references must start with #/$defs/"
            )


class Zai(HostedModel):
    provider, model, max_tools = "zai", "glm-5.3", 128

    def reasoning(self, call_id):
        return {"reasoning_content": f"thought {call_id}"}

    def check(self, body):
        super().check(body)
        require(body.get("thinking", {}).get("type") != "disabled", "This model cannot turn thinking off")


class Mistral(HostedModel):
    provider, model = "mistral", "mistral-medium-latest"

    def check(self, body):
        super().check(body)
        require(not body.keys() & {"max_completion_tokens", "store"}, "Extra inputs are not permitted", 422)
        require(body.get("reasoning_effort", "high") in ("none", "high"), "reasoning_effort is not supported")
        roles = " ".join(message["role"] for message in body["messages"])
        require("tool user" not in roles, "Unexpected role 'user' after role 'tool'")

    def check_earlier_reply(self, message, body):
        require("reasoning_content" not in message, "Extra inputs are not permitted", 422)
        for call in message.get("tool_calls") or []:
            require(
                re.fullmatch("[a-zA-Z0-9]{9}", call["id"]), "Tool call id must be a-z, A-Z, 0-9, of length 9"
            )

    def error(self, refusal):
        return {"object": "error", "message": refusal.message, "type": "invalid_request_error"}


class Anthropic(HostedModel):
    provider, model, path = "anthropic", "claude-haiku-4-5", "/v1/messages"

    def __init__(self):
        super().__init__()
        self._cached_prefixes = []

    def schemas(self, body):
        return [tool["input_schema"] for tool in body.get("tools", [])]

    def check(self, body):
        require("max_tokens" in body, "max_tokens: Field required")
        budget = body.get("thinking", {}).get("budget_tokens", 0)
        require(body["max_tokens"] > budget, "`max_tokens` must be greater than `thinking.budget_tokens`")
        marks = [part for part in nested(body) if "cache_control" in part]
        require(len(marks) <= 4, "A maximum of 4 blocks with cache_control may be provided")
        for message in body["messages"]:
            first, *_ = blocks = message["content"]
            if budget and any(block["type"] == "tool_use" for block in blocks):
                require(first.get("signature") == f"signed {first.get('thinking')}", "Expected `thinking`")

    def reply(self, step, call_id):
        request = self.requests[-1].body
        body = anthropic_reply(step, call_id) | {"id": f"msg_{call_id}", "model": self.model}
        if request.get("thinking", {}).get("budget_tokens"):
            body["content"].insert(
                0, {"type": "thinking", "thinking": call_id, "signature": f"signed {call_id}"}
            )
        system = request.get("system", [])
        marked = [number for number, block in enumerate(system) if "cache_control" in block]
        if marked:
            prefix = (request.get("tools"), system[: marked[-1] + 1])
            use = "read" if prefix in self._cached_prefixes else "creation"
            self._cached_prefixes.append(prefix)
            body["usage"] |= {"input_tokens": TOKENS_IN - CACHED, f"cache_{use}_input_tokens": CACHED}
        return body


class Google(HostedModel):
    provider, model, max_tools = "google", "gemini-3-pro-preview", 512
    path = f"/v1beta/models/{model}:generateContent"

    def __init__(self):
        super().__init__()
        self.url = self.url.removesuffix("/v1")

    def limit_of(self, body):
        return body["generationConfig"].get("maxOutputTokens")

    def schemas(self, body):
        declarations = [one for tool in body.get("tools", []) for one in tool["functionDeclarations"]]
        return [one.get("parameters_json_schema") or one["parametersJsonSchema"] for one in declarations]

    def check(self, body):
        parts = [part for content in body["contents"] for part in content["parts"]]
        calls = [part for part in parts if "functionCall" in part]
        require(
            all("thoughtSignature" in call for call in calls), "Function call is missing a thought_signature"
        )
        require(
            len(calls) == sum("functionResponse" in part for part in parts), "A function response is missing"
        )

    def reply(self, step, call_id):
        part = {"text": str(step)}
        if isinstance(step, Call):
            signature = base64.b64encode(call_id.encode()).decode()
            part = {
                "functionCall": {"name": step.name, "args": step.arguments},
                "thoughtSignature": signature,
            }
        reason = step.reason if isinstance(step, Broken) else "STOP"
        return {
            "candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": reason}],
            "usageMetadata": {"promptTokenCount": TOKENS_IN, "candidatesTokenCount": TOKENS_OUT},
            "modelVersion": self.model,
        }

    def error(self, refusal):
        status = "UNAVAILABLE" if refusal.status == 503 else "INVALID_ARGUMENT"
        return {"error": {"code": refusal.status, "message": refusal.message, "status": status}}

    def _listing(self, path):
        if not path.startswith("/v1beta/models"):
            return 404, {}
        return 200, {"models": [{"name": f"models/{self.model}"}]}


HOSTED = (
    OpenAIResponses,
    OpenAIChat,
    Anthropic,
    Google,
    OpenRouter,
    DeepSeek,
    Mistral,
    Moonshot,
    Zai,
    Ollama,
)
