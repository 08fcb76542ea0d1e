"""Which models a profile's prompt job asks, and where they are."""

import json
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from wakeline.common.errors import NotSetUp
from wakeline.common.variables import expanded
from wakeline.config.agent_settings import Api, ModelChoice, Price
from wakeline.config.home import Profile, command_for
from wakeline.config.remote_agents import AGENTS
from wakeline.llm.providers import PROVIDERS, Protocol, provider_at
from wakeline.model.reasoning import Effort

# At the addresses of these providers, their usual key is used whichever provider the settings name.
_KEY_GOES_WITH_ADDRESS = ("openai", "anthropic", "openrouter")
# The SDKs of these protocols add the version to the address themselves.
_VERSION_PATHS = {"anthropic": "/v1", "mistral": "/v1", "google": "/v1beta"}
_JSON_SCALAR = re.compile(r"[Tt]rue|[Ff]alse|-?(0|[1-9][0-9]{0,30})(\.[0-9]+)?([eE][-+]?[0-9]{1,2})?")


@dataclass(frozen=True)
class Endpoint:
    """One model on one server, with all that a request to it needs."""

    protocol: Protocol
    base_url: str
    api_key: str = field(repr=False)
    model: str = ""
    max_tokens: int | None = None
    price: Price | None = None
    provider: str = "custom"  # the row of PROVIDERS whose rules the server follows
    api: Api | None = None
    reasoning: Effort | None = None
    extra: Mapping[str, Any] = field(default_factory=dict, hash=False)

    @property
    def is_agent(self) -> bool:
        return self.protocol in AGENTS

    @property
    def caches_on_request(self) -> bool:
        """Whether the server caches only the prompts that are marked for it. Others cache unasked, or never."""
        if self.provider == "openrouter":
            return "anthropic/" in self.model
        return self.provider == "anthropic"


def endpoint_of(choice: ModelChoice, credentials: Mapping[str, str], *, main: bool = True) -> Endpoint:
    """The endpoint that the settings describe. `main` is false for a fallback."""
    provider = choice.provider or "openai"
    url, protocol = PROVIDERS[provider].url, PROVIDERS[provider].protocol
    if choice.base_url:
        url = expanded(choice.base_url, credentials, "the model's base_url").rstrip("/")
    if url is None:
        raise NotSetUp("a `custom` provider has no address", "Set `model.base_url`.", field="model")
    _check_settings_apply(choice, protocol)
    if provider in ("hermes", "openclaw"):
        return _agent_at(url, provider, choice, credentials, main=main)
    key = _written_key(choice, credentials) or _usual_key(url, provider, credentials, main=main)
    rules: str = provider
    if provider in ("openai", "custom"):
        rules = provider_at(url)
    return Endpoint(
        protocol,
        url.removesuffix(_VERSION_PATHS.get(protocol, "")),
        key,
        choice.default or "",
        choice.max_tokens,
        choice.price,
        provider=rules,
        api=choice.api,
        reasoning=choice.reasoning,
        extra=_with_json_types(choice.extra or {}),
    )


def _with_json_types(value: Any) -> Any:
    """config.yaml is read as text, so this makes numbers and booleans of what looks like them.

    To keep such a value as text, users put it in double quotes within single ones: `'"42"'`.
    """
    if isinstance(value, dict):
        return {name: _with_json_types(item) for name, item in value.items()}
    if isinstance(value, list):
        return [_with_json_types(item) for item in value]
    if not isinstance(value, str):
        return value
    if _JSON_SCALAR.fullmatch(value):
        return json.loads(value.lower())
    if value.startswith('"') and value.endswith('"') and _JSON_SCALAR.fullmatch(value[1:-1]):
        return value[1:-1]
    return value


def _check_settings_apply(choice: ModelChoice, protocol: Protocol) -> None:
    """Raises if the choice has a setting that could have no effect with this protocol."""
    unused = []
    if protocol != "openai":
        unused.append("api")
    if protocol in AGENTS:
        unused += ["reasoning", "extra"]
    for name in unused:
        if getattr(choice, name):
            raise NotSetUp(f"the provider {protocol} does not take `{name}`", "Remove it.", field="model")


def _written_key(choice: ModelChoice, credentials: Mapping[str, str]) -> str:
    """The key that `api_key` gives. Empty if it gives none."""
    if not choice.api_key:
        return ""
    return expanded(choice.api_key, credentials, "the model's api_key")


def _usual_key(url: str, provider: str, credentials: Mapping[str, str], *, main: bool) -> str:
    """The key from a provider's usual variable, such as OPENAI_API_KEY.

    It is sent only to that provider's own address, or to the main server, which the owner chose for it.
    """
    for name in (provider, *_KEY_GOES_WITH_ADDRESS):
        variable = PROVIDERS[name].key_variable
        if variable and url == PROVIDERS[name].url:
            if not credentials.get(variable):
                fix = "Add it to the profile's .env."
                raise NotSetUp(f"the model needs {variable}, which is not set", fix, field="model")
            return credentials[variable]
    variable = PROVIDERS[provider].key_variable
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
    return Endpoint(provider, url, key, choice.default or agent.model, price=choice.price, provider=provider)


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
    """A fallback that names no server of its own is on the main one, and is asked in the same way."""
    if choice.provider or choice.base_url:
        return endpoint_of(choice, credentials, main=False)
    _check_settings_apply(choice, main.protocol)
    return replace(
        main,
        model=choice.default or "",
        max_tokens=choice.max_tokens,
        price=choice.price,
        api=choice.api or main.api,
        reasoning=choice.reasoning or main.reasoning,
        extra=main.extra if choice.extra is None else _with_json_types(choice.extra),
    )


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
