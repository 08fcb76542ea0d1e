"""Translates another program's choice of a model into the `model` section of Wakeline's settings."""

from collections.abc import Mapping
from typing import get_args

from console.moving_in.importers.values import reasoning_of, variable_reference
from console.moving_in.migrate.source_profile import SourceProfile
from wakeline.common.errors import BadInput, NotSetUp
from wakeline.common.fields import validated
from wakeline.config.agent_settings import ModelChoice
from wakeline.llm.providers import PROVIDERS, check_library
from wakeline.model.reasoning import Effort

# The other programs' names for the providers that Wakeline knows.
_OURS = {
    **{name: name for name in ("openai", "anthropic", "openrouter", "deepseek", "mistral", "ollama", "zai")},
    "openai-api": "openai",
    "gemini": "google",
    "kimi-coding": "moonshot",
    "kimi-coding-cn": "moonshot",
}
# Provider -> its OpenAI-compatible address, and the variables that may hold its key.
_COMPATIBLE = {
    "alibaba": ("https://dashscope-intl.aliyuncs.com/compatible-mode/v1", "DASHSCOPE_API_KEY"),
    "deepinfra": ("https://api.deepinfra.com/v1/openai", "DEEPINFRA_API_KEY"),
    "deepseek": ("https://api.deepseek.com/v1", "DEEPSEEK_API_KEY"),
    "fireworks": ("https://api.fireworks.ai/inference/v1", "FIREWORKS_API_KEY"),
    "gemini": ("https://generativelanguage.googleapis.com/v1beta/openai", "GOOGLE_API_KEY GEMINI_API_KEY"),
    "groq": ("https://api.groq.com/openai/v1", "GROQ_API_KEY"),
    "kimi-coding": ("https://api.moonshot.ai/v1", "KIMI_API_KEY MOONSHOT_API_KEY"),
    "kimi-coding-cn": ("https://api.moonshot.cn/v1", "KIMI_CN_API_KEY"),
    "lmstudio": ("http://127.0.0.1:1234/v1", ""),
    "mistral": ("https://api.mistral.ai/v1", "MISTRAL_API_KEY"),
    "nvidia": ("https://integrate.api.nvidia.com/v1", "NVIDIA_API_KEY"),
    "ollama": ("http://127.0.0.1:11434/v1", ""),
    "ollama-cloud": ("https://ollama.com/v1", "OLLAMA_API_KEY"),
    "xai": ("https://api.x.ai/v1", "XAI_API_KEY"),
    "zai": ("https://api.z.ai/api/paas/v4", "GLM_API_KEY ZAI_API_KEY Z_AI_API_KEY"),
}
_ANTHROPIC_COMPATIBLE = {
    "minimax": ("https://api.minimax.io/anthropic", "MINIMAX_API_KEY"),
    "minimax-cn": ("https://api.minimaxi.com/anthropic", "MINIMAX_CN_API_KEY"),
}
_ALIASES = {"google": "gemini", "moonshot": "kimi-coding", "z.ai": "zai"}
# Providers whose names end like this are reached with a login or a protocol that only the other program has.
_BY_LOGIN = (
    "nous",
    "openai-codex",
    "copilot",
    "github-copilot",
    "bedrock",
    "vertex",
    "-oauth",
    "-acp",
    "-cli",
)


def model_choice(
    provider: str, model: str, url: str, key: str, env: Mapping[str, str], *, anthropic: bool = False
) -> dict[str, object] | None:
    """One model's settings, or None if Wakeline's own agent cannot reach it.

    `url` and `key` may be empty. `anthropic` says that the server speaks Anthropic's protocol.
    """
    provider = _ALIASES.get(provider, provider)
    usual_url, key_variables = {**_COMPATIBLE, **_ANTHROPIC_COMPATIBLE}.get(provider, ("", ""))
    if provider.endswith(_BY_LOGIN) or not (url or usual_url or provider in _OURS):
        return None
    ours = _our_provider(provider, anthropic or url.rstrip("/").endswith("/anthropic"), url)
    # A shorter address of Gemini's is that of Google's own protocol, and the table has the compatible one.
    if not url or (provider == "gemini" and usual_url.startswith(url)):
        url = usual_url
    if ours == "google" or url == PROVIDERS[ours].url:
        url = ""
    if not key and key_variables:
        key = _key_reference(key_variables.split(), env)
    choice = {
        "default": model,
        "provider": ours,
        "base_url": url,
        "api_key": key,
    }
    given = {name: value for name, value in choice.items() if value}
    try:
        return validated(ModelChoice, given).model_dump(exclude_none=True)
    except BadInput:
        return None


def _key_reference(variables: list[str], env: Mapping[str, str]) -> str:
    """A reference to the first of these variables that is set, or else to the first of all."""
    return variable_reference(next((name for name in variables if name in env), variables[0]))


def _our_provider(provider: str, anthropic: bool, url: str) -> str:
    if anthropic or provider in _ANTHROPIC_COMPATIBLE:
        return "anthropic"
    if provider == "gemini" and not _COMPATIBLE["gemini"][0].startswith(
        url
    ):  # a proxy, whose protocol is not known
        return "custom"
    ours = _OURS.get(provider, "custom")
    try:
        check_library(PROVIDERS[ours].protocol)
    except NotSetUp:  # Google and Mistral also speak OpenAI's protocol, which needs no extra
        return "custom"
    return ours


def take_models(
    source_profile: SourceProfile,
    found: list[tuple[str, dict[str, object] | None]],
    program: str,
    reasoning: object,
) -> None:
    """Sets the profile's `model`. `found` has the main model, then its fallbacks, each with a name for messages."""
    why = (
        "Wakeline's agent cannot reach it: it takes a key for an OpenAI-compatible or Anthropic endpoint. "
        f"Set `model.provider: {program}` to run prompt jobs in the agent that you have."
    )
    for name, choice in found:
        if choice is None:
            source_profile.leave(f"model {name}", why)
    if not found:
        return
    main, *others = [choice for _, choice in found]
    # A fallback is often dearer or weaker, so none takes the place of a main model that is left behind.
    if not main:
        return
    section = dict(main)
    if reasoning_of(reasoning) in get_args(Effort):
        section["reasoning"] = reasoning_of(reasoning)
    fallbacks = [choice for choice in others if choice]
    if fallbacks:
        section["fallbacks"] = fallbacks[:8]
    source_profile.settings["model"] = section
