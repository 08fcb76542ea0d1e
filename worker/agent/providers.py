"""Makes pydantic-ai's model object for an endpoint. Each SDK is imported when an endpoint first needs it."""

import json
import re
from copy import copy
from dataclasses import replace
from functools import lru_cache
from hashlib import sha256
from pkgutil import resolve_name
from typing import Any

from pydantic_ai.messages import (
    InstructionPart,
    ModelMessage,
    ModelRequest,
    ModelResponse,
    SystemPromptPart,
    ThinkingPart,
    ToolCallPart,
    ToolReturnPart,
)
from pydantic_ai.models import Model
from pydantic_ai.providers import Provider

from wakeline.llm.models import Endpoint
from wakeline.llm.providers import PROVIDERS, check_library
from worker.agent.extra_fields import ExtraFieldsClient
from worker.agent.reasoning_tags import LIBRARY_TAGS

# Given no key, an SDK would take one from the worker's environment, and that may be another profile's.
_NO_KEY = "none"
# OpenAI serves the models with these words in their names on chat completions alone.
_CHAT_ONLY = ("-search-", "audio")


def model_for(endpoint: Endpoint) -> Model:
    """The model, with the endpoint's settings. Its client is shared between runs, so use it on one event loop only."""
    check_library(endpoint.protocol)
    name = endpoint.provider
    if name == "openrouter" and "/" not in endpoint.model:  # its class takes only names like `maker/model`
        name = "custom"
    provider = _provider(name, endpoint.base_url, endpoint.api_key or _NO_KEY, json.dumps(endpoint.extra))
    model_class = PROVIDERS[name].model_class
    settings = _settings(endpoint)
    profile = {}
    if endpoint.protocol == "openai":
        known = provider.model_profile(endpoint.model) or {}
        profile = _corrections(endpoint, dict(known))
        if _uses_responses(endpoint, dict(known)):
            model_class = "openai:OpenAIResponsesModel"
            settings["openai_store"] = False
    make_model = resolve_name(f"pydantic_ai.models.{model_class}")
    model: Model = make_model(endpoint.model, provider=provider, profile=profile, settings=settings)
    return model


@lru_cache(maxsize=32)
def _provider(name: str, base_url: str, api_key: str, extra_json: str) -> Provider[Any]:
    traits = PROVIDERS[name]
    arguments: dict[str, Any]
    if traits.protocol == "openai":
        from openai import AsyncOpenAI

        from worker.agent.completions import NormalisingClient

        client = AsyncOpenAI(
            base_url=base_url, api_key=api_key, max_retries=0, http_client=NormalisingClient()
        )
        arguments = {"openai_client": client}
    elif traits.protocol == "anthropic":
        from anthropic import AsyncAnthropic

        anthropic_client = AsyncAnthropic(base_url=base_url, api_key=api_key, max_retries=0)
        anthropic_client.auth_token = None
        arguments = {"anthropic_client": anthropic_client}
    else:
        http_client = ExtraFieldsClient(json.loads(extra_json))
        arguments = {"base_url": base_url, "api_key": api_key, "http_client": http_client}
    provider: Provider[Any] = resolve_name(f"pydantic_ai.providers.{traits.provider_class}")(**arguments)
    return provider


def _settings(endpoint: Endpoint) -> dict[str, Any]:
    settings: dict[str, Any] = {"max_retries": 0}  # `ModelRequests` does the retries
    if endpoint.reasoning == "none":
        settings["thinking"] = False
    elif endpoint.reasoning:
        settings["thinking"] = endpoint.reasoning
    if endpoint.extra and endpoint.protocol in ("openai", "anthropic"):
        settings["extra_body"] = endpoint.extra
    return settings


def _uses_responses(endpoint: Endpoint, known: dict[str, Any]) -> bool:
    """Whether to use OpenAI's Responses API. `known` is what pydantic-ai knows of the model."""
    if endpoint.api:
        return endpoint.api == "responses"
    if endpoint.provider == "openai":
        return not any(word in endpoint.model for word in _CHAT_ONLY)
    reasons = known.get("thinking_enabled_by_default")
    if endpoint.reasoning:
        reasons = endpoint.reasoning != "none" or known.get("thinking_always_enabled")
    return bool(reasons and known.get("openai_chat_function_tools_require_reasoning_off"))


def _corrections(endpoint: Endpoint, known: dict[str, Any]) -> dict[str, Any]:
    """Where a server with OpenAI's protocol differs from what pydantic-ai assumes of it."""
    profile: dict[str, Any] = {"thinking_tags": LIBRARY_TAGS}
    if endpoint.api == "chat":  # a gateway may take what OpenAI refuses, so let the server answer
        profile["openai_chat_function_tools_require_reasoning_off"] = False
    if endpoint.provider != "openai" and not known.get("openai_supports_reasoning"):
        # Other servers read `max_tokens`, and many ignore or refuse OpenAI's newer `max_completion_tokens`.
        profile["openai_chat_supports_max_completion_tokens"] = False
    if endpoint.reasoning and endpoint.provider in ("custom", "ollama"):
        # Such a server's models can have any names, so only the server knows which of them reason.
        profile["supports_thinking"] = True
    return profile


def cache_settings(endpoint: Endpoint) -> Any:
    """The settings that mark the tools, the system prompt and the messages so far for Claude's cache.

    Servers that copy Anthropic's protocol take these marks too, but not all take its newer, automatic one.
    """
    parts = ("tool_definitions", "instructions", "messages")
    return {f"{endpoint.provider}_cache_{part}": True for part in parts}


def with_stable_prefix(messages: list[ModelMessage]) -> tuple[list[ModelMessage], list[InstructionPart]]:
    """Takes the last paragraph off the system prompt, and returns it as an instruction that follows the cache's mark.

    That paragraph has the time, so with it no run could use what the run before has cached.
    """
    match messages:
        case [ModelRequest(parts=[SystemPromptPart(content=text)]), *others] if "\n\n" in text:
            stable, _, changing = text.rpartition("\n\n")
            return others, [InstructionPart(stable), InstructionPart(changing, dynamic=True)]
    return messages, []


def fitted_messages(endpoint: Endpoint, messages: list[ModelMessage]) -> list[ModelMessage]:
    """The messages as this provider takes them. Some may be from a chat's history, or from another model."""
    blank = PROVIDERS[endpoint.provider].blank_reasoning
    fitted: list[ModelMessage] = []
    for message in messages:
        parts: list[Any] = list(message.parts)
        if blank is not None and isinstance(message, ModelResponse) and not message.thinking:
            parts.insert(0, ThinkingPart(blank))
        if endpoint.provider == "mistral":
            parts = [_with_short_id(part) for part in parts]
        fitted_message = copy(message)
        fitted_message.parts = parts
        fitted.append(fitted_message)
    return fitted


def _with_short_id(part: object) -> object:
    """Mistral takes only ids of nine letters and digits for tool calls."""
    if not isinstance(part, ToolCallPart | ToolReturnPart) or re.fullmatch(
        "[A-Za-z0-9]{9}", part.tool_call_id
    ):
        return part
    return replace(part, tool_call_id=sha256(part.tool_call_id.encode()).hexdigest()[:9])
