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
    """One model on one server, with all that a request to it needs."""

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
    """The endpoint that the settings describe. `main` is false for a fallback."""
    provider = choice.provider or "openai"
    url, _ = PROVIDERS[provider]
    if choice.base_url:
        url = expanded(choice.base_url, credentials, "the model's base_url").rstrip("/")
    if url is None:
        raise NotSetUp("a `custom` provider has no address", "Set `model.base_url`.", field="model")
    if provider in ("hermes", "openclaw"):
        return _agent_at(url, provider, choice, credentials, main=main)
    key = _written_key(choice, credentials) or _usual_key(url, provider, credentials, main=main)
    model = choice.default or ""
    if provider == "anthropic":
        return Endpoint("anthropic", url.removesuffix("/v1"), key, model, choice.max_tokens, choice.price)
    return Endpoint("openai", url, key, model, choice.max_tokens, choice.price)


def _written_key(choice: ModelChoice, credentials: Mapping[str, str]) -> str:
    """The key that `api_key` gives. Empty if it gives none."""
    if not choice.api_key:
        return ""
    return expanded(choice.api_key, credentials, "the model's api_key")


def _usual_key(url: str, provider: str, credentials: Mapping[str, str], *, main: bool) -> str:
    """The key from a provider's usual variable, such as OPENAI_API_KEY.

    It is sent only to that provider's own address, or to the main server, which the owner chose for it.
    """
    for name, (usual_url, variable) in PROVIDERS.items():
        if url == usual_url and variable and name not in AGENTS:
            if not credentials.get(variable):
                fix = "Add it to the profile's .env."
                raise NotSetUp(f"the model needs {variable}, which is not set", fix, field="model")
            return credentials[variable]
    _, variable = PROVIDERS[provider]
    if main and variable:
        return credentials.get(variable, "")
    return ""


def _agent_at(
    url: str,
    provider: Literal["hermes", "openclaw"],
    choice: ModelChoice,
    credentials: Mapping[str, str],
    *,
    main: bool,
) -> Endpoint:
    agent = AGENTS[provider]
    url = url.removesuffix("/chat/completions").removesuffix("/v1") + "/v1"
    key = _written_key(choice, credentials)
    if not key and (main or url == agent.url):
        key = credentials.get(agent.key_variable, "")
    if provider == "hermes" and not key:  # OpenClaw can be run without a key
        fix = f"Copy {agent.key_place} to the profile's .env, or name it in `api_key`."
        raise NotSetUp(f"Hermes needs its {agent.key_variable}, which is not set", fix, field="model")
    return Endpoint(provider, url, key, choice.default or agent.model, price=choice.price)


def endpoints(
    profile: Profile, model: str | None = None, report: Callable[[str], None] | None = None
) -> list[Endpoint]:
    """The model to ask first, then its fallbacks.

    `model` is a job's own choice: the name of a fallback, or of a model on the main server. `report` is told of each
    fallback that is left out because it is not set up.
    """
    settings, credentials = profile.settings.model, profile.credentials
    has_server = settings.base_url or settings.provider
    if not settings.default and not (model and has_server):
        fix = f"Run `{command_for(profile.name)} setup`, or set `model` in {profile.config_file}."
        raise NotSetUp("no model is set up", fix, field="model")
    main = endpoint_of(settings, credentials)
    fallbacks = []
    for choice in settings.fallbacks:
        try:
            fallbacks.append(_fallback(choice, main, credentials))
        except NotSetUp as error:
            if model and choice.default == model:
                raise
            if report:
                report(f"Fallback {choice.default} is left out: {error.cause}. {error.fix}")
    return _in_order(model or main.model, main, fallbacks)


def _fallback(choice: ModelChoice, main: Endpoint, credentials: Mapping[str, str]) -> Endpoint:
    """A fallback that names no server of its own is on the main one."""
    if choice.provider or choice.base_url:
        return endpoint_of(choice, credentials, main=False)
    return replace(main, model=choice.default or "", max_tokens=choice.max_tokens, price=choice.price)


def _in_order(wanted: str, main: Endpoint, fallbacks: list[Endpoint]) -> list[Endpoint]:
    """The endpoint of the wanted model, and then the fallbacks that may follow it."""
    on_main_server = replace(main, model=wanted, price=None)
    first = next((endpoint for endpoint in (main, *fallbacks) if endpoint.model == wanted), on_main_server)
    ordered = [first]
    for fallback in fallbacks:
        # A remote agent has tools that the job was not given, so a run never falls back to one.
        if fallback == first or fallback.is_agent:
            continue
        if fallback.model:
            ordered.append(fallback)
        elif not first.is_agent:  # a fallback with no model's name serves the wanted model at another address
            ordered.append(replace(fallback, model=wanted))
    return ordered
