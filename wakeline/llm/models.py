"""Which models a profile's prompt job asks, and where they are."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Literal

from wakeline.common.errors import NotSetUp
from wakeline.common.variables import expanded
from wakeline.config.agent_settings import ModelChoice, Price
from wakeline.config.home import Profile, command_for
from wakeline.config.remote_agents import AGENTS

# Provider -> its usual address, and the variable that holds its key.
PROVIDERS = {
    "openai": ("https://api.openai.com/v1", "OPENAI_API_KEY"),
    "anthropic": ("https://api.anthropic.com", "ANTHROPIC_API_KEY"),
    "openrouter": ("https://openrouter.ai/api/v1", "OPENROUTER_API_KEY"),
    "ollama": ("http://127.0.0.1:11434/v1", None),
    "custom": (None, None),
    **{provider: (agent.url, agent.key_variable) for provider, agent in AGENTS.items()},
}


@dataclass(frozen=True)
class Endpoint:
    protocol: Literal["openai", "anthropic", "hermes", "openclaw"]
    base_url: str
    api_key: str = field(repr=False)
    model: str = ""
    max_tokens: int | None = None
    price: Price | None = None

    @property
    def is_agent(self) -> bool:
        return self.protocol in AGENTS


def endpoint_of(choice: ModelChoice, credentials: Mapping[str, str], *, main: bool = True) -> Endpoint:
    provider = choice.provider or "openai"
    usual_url, key_variable = PROVIDERS[provider]
    url = (
        expanded(choice.base_url, credentials, "the model's base_url").rstrip("/")
        if choice.base_url
        else usual_url
    )
    if url is None:
        raise NotSetUp("a `custom` provider has no address", "Set `model.base_url`.", field="model")
    if provider in ("hermes", "openclaw"):
        return _agent_at(url, provider, choice, credentials, main=main)
    owner = next((v for name, (usual, v) in PROVIDERS.items() if usual == url and name not in AGENTS), None)
    # A provider's key goes to no other server, except the main one that the owner pointed it at.
    key_variable = owner or (key_variable if main else None)
    key = expanded(choice.api_key, credentials, "the model's api_key") if choice.api_key else None
    key = key or credentials.get(key_variable or "", "")
    if owner and not key:
        raise NotSetUp(
            f"the model needs {owner}, which is not set", "Add it to the profile's .env.", field="model"
        )
    if provider == "anthropic":
        return Endpoint(
            "anthropic", url.removesuffix("/v1"), key, choice.default or "", choice.max_tokens, choice.price
        )
    return Endpoint("openai", url, key, choice.default or "", choice.max_tokens, choice.price)


def _agent_at(
    url: str,
    provider: Literal["hermes", "openclaw"],
    choice: ModelChoice,
    credentials: Mapping[str, str],
    *,
    main: bool,
) -> Endpoint:
    agent, url = AGENTS[provider], url.removesuffix("/chat/completions").removesuffix("/v1") + "/v1"
    key = expanded(choice.api_key, credentials, "the model's api_key") if choice.api_key else ""
    key = key or (credentials.get(agent.key_variable, "") if main or url == agent.url else "")
    # OpenClaw can be run without one.
    if provider == "hermes" and not key:
        fix = f"Copy {agent.key_place} to the profile's .env, or name it in `api_key`."
        raise NotSetUp(f"Hermes needs its {agent.key_variable}, which is not set", fix, field="model")
    return Endpoint(provider, url, key, choice.default or agent.model, price=choice.price)


def endpoints(
    profile: Profile, model: str | None = None, report: Callable[[str], None] | None = None
) -> list[Endpoint]:
    """The model to ask first, then its fallbacks. A job's model is a fallback's name, or one of the main server."""
    settings, credentials = profile.settings.model, profile.credentials
    if not settings.default and not (model and (settings.base_url or settings.provider)):
        fix = f"Run `{command_for(profile.name)} setup`, or set `model` in {profile.config_file}."
        raise NotSetUp("no model is set up", fix, field="model")
    main = endpoint_of(settings, credentials)
    fallbacks = []
    for choice in settings.fallbacks:
        own = replace(main, model=choice.default or "", max_tokens=choice.max_tokens, price=choice.price)
        try:
            fallbacks.append(
                endpoint_of(choice, credentials, main=False) if choice.provider or choice.base_url else own
            )
        except NotSetUp as error:
            if model and choice.default == model:
                raise
            if report:
                report(f"Fallback {choice.default} is left out: {error.cause}. {error.fix}")
    wanted = model or main.model
    first = next(
        (e for e in (main, *fallbacks) if e.model == wanted), replace(main, model=wanted, price=None)
    )
    # A remote agent has tools that the job was not given, so only the job's `model` leads to one.
    others = (e for e in fallbacks if e != first and not e.is_agent and (e.model or not first.is_agent))
    return [first, *(replace(e, model=e.model or wanted) for e in others)]
