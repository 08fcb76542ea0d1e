"""Makes pydantic-ai's model object for an endpoint. Each SDK is imported when an endpoint first needs it."""

from functools import lru_cache
from typing import TYPE_CHECKING

from pydantic_ai.models import Model

from wakeline.llm.models import Endpoint

if TYPE_CHECKING:
    from anthropic import AsyncAnthropic
    from openai import AsyncOpenAI

# Given no key, an SDK would take one from the worker's environment, and that may be another profile's.
_NO_KEY = "none"


@lru_cache(maxsize=32)
def _openai(base_url: str, api_key: str) -> "AsyncOpenAI":
    from openai import AsyncOpenAI

    from worker.agent.completions import NormalisingClient

    return AsyncOpenAI(
        base_url=base_url, api_key=api_key or _NO_KEY, max_retries=0, http_client=NormalisingClient()
    )


@lru_cache(maxsize=32)
def _anthropic(base_url: str, api_key: str) -> "AsyncAnthropic":
    from anthropic import AsyncAnthropic

    client = AsyncAnthropic(base_url=base_url, api_key=api_key or _NO_KEY, max_retries=0)
    client.auth_token = None
    return client


def model_for(endpoint: Endpoint) -> Model:
    """Its client is shared between runs, so use it on one event loop only."""
    if endpoint.protocol == "anthropic":
        from pydantic_ai.models.anthropic import AnthropicModel
        from pydantic_ai.providers.anthropic import AnthropicProvider

        client = _anthropic(endpoint.base_url, endpoint.api_key)
        return AnthropicModel(endpoint.model, provider=AnthropicProvider(anthropic_client=client))

    from pydantic_ai.models.openai import OpenAIChatModel
    from pydantic_ai.providers.openai import OpenAIProvider

    provider = OpenAIProvider(openai_client=_openai(endpoint.base_url, endpoint.api_key))
    return OpenAIChatModel(endpoint.model, provider=provider)
