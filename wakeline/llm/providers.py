"""The providers that `model.provider` can name, and what differs between them.

A new provider is a row in this table, and a word in `Provider` in wakeline/config/agent_settings.py.
"""

import sys
from dataclasses import dataclass
from importlib.util import find_spec
from typing import Literal
from urllib.parse import urlsplit

from wakeline.common.errors import NotSetUp
from wakeline.config.remote_agents import AGENTS

# The client library that sends the requests, or the remote agent that gets them.
Protocol = Literal["openai", "anthropic", "google", "mistral", "hermes", "openclaw"]


@dataclass(frozen=True)
class ProviderTraits:
    url: str | None  # its usual address
    key_variable: str | None  # the variable that usually holds its key
    protocol: Protocol = "openai"
    # Its classes in `pydantic_ai.models` and `pydantic_ai.providers`. They know each service's own rules.
    model_class: str = "openai:OpenAIChatModel"
    provider_class: str = "openai:OpenAIProvider"
    # If it refuses an earlier reply that comes without reasoning: the text to send as that reply's reasoning.
    blank_reasoning: str | None = None


PROVIDERS = {
    "openai": ProviderTraits("https://api.openai.com/v1", "OPENAI_API_KEY"),
    "anthropic": ProviderTraits(
        "https://api.anthropic.com",
        "ANTHROPIC_API_KEY",
        protocol="anthropic",
        model_class="anthropic:AnthropicModel",
        provider_class="anthropic:AnthropicProvider",
    ),
    "openrouter": ProviderTraits(
        "https://openrouter.ai/api/v1",
        "OPENROUTER_API_KEY",
        model_class="openrouter:OpenRouterModel",
        provider_class="openrouter:OpenRouterProvider",
    ),
    "ollama": ProviderTraits(
        "http://127.0.0.1:11434/v1",
        None,
        model_class="ollama:OllamaModel",
        provider_class="ollama:OllamaProvider",
    ),
    "custom": ProviderTraits(None, None),
    "hermes": ProviderTraits(AGENTS["hermes"].url, AGENTS["hermes"].key_variable, protocol="hermes"),
    "openclaw": ProviderTraits(AGENTS["openclaw"].url, AGENTS["openclaw"].key_variable, protocol="openclaw"),
    "google": ProviderTraits(
        "https://generativelanguage.googleapis.com",
        "GEMINI_API_KEY",
        protocol="google",
        model_class="google:GoogleModel",
        provider_class="google:GoogleProvider",
    ),
    "deepseek": ProviderTraits(
        "https://api.deepseek.com/v1",
        "DEEPSEEK_API_KEY",
        model_class="deepseek:DeepSeekChatModel",
        provider_class="deepseek:DeepSeekProvider",
        blank_reasoning="",
    ),
    "mistral": ProviderTraits(
        "https://api.mistral.ai/v1",
        "MISTRAL_API_KEY",
        protocol="mistral",
        model_class="mistral:MistralModel",
        provider_class="mistral:MistralProvider",
    ),
    "moonshot": ProviderTraits(
        "https://api.moonshot.ai/v1",
        "MOONSHOT_API_KEY",
        provider_class="moonshotai:MoonshotAIProvider",
        blank_reasoning=" ",
    ),
    "zai": ProviderTraits(
        "https://api.z.ai/api/paas/v4",
        "ZAI_API_KEY",
        model_class="zai:ZaiModel",
        provider_class="zai:ZaiProvider",
    ),
}
# The protocols whose library is an extra of Wakeline's, with the same name: its module, and its package.
_EXTRAS = {"google": ("google.genai", "google-genai"), "mistral": ("mistralai", "mistralai")}


def provider_at(url: str) -> str:
    """The provider that serves OpenAI's protocol at this address, or `custom` if the address is unknown."""
    try:
        host = urlsplit(url).netloc.lower()
    except ValueError:  # the request will say what is wrong with the address
        return "custom"
    for name, traits in PROVIDERS.items():
        if traits.url and traits.protocol == "openai":
            usual = urlsplit(traits.url).netloc
            if host == usual or host.endswith(f".{usual}"):  # such as eu.api.openai.com
                return name
    return "custom"


def check_library(protocol: Protocol) -> None:
    """Raises if the protocol needs a library that is not installed on this machine."""
    if protocol not in _EXTRAS:
        return
    module, package = _EXTRAS[protocol]
    parent, _, _ = module.partition(".")
    if not (find_spec(parent) and find_spec(module)):
        raise NotSetUp(
            f"`provider: {protocol}` needs the package {package}, which is not installed",
            f"Run `{sys.executable} -m pip install 'pydantic-ai-slim[{protocol}]'` where the workers run.",
            field="model",
        )
