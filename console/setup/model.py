"""The model part of `setup`: asks for a provider, a key and a model, and saves them."""

import logging
from dataclasses import dataclass

from console.cli.printing import say
from console.doctor.models import examine_context, examine_request
from console.setup.config_file import set_section
from console.setup.env_file import set_variables
from console.setup.questions import ask_text, choose, offer_retry
from console.up.first_start import prepare_sandbox
from wakeline.common.errors import WakelineError, suggestion
from wakeline.common.fields import validated
from wakeline.config.agent_settings import ModelChoice
from wakeline.config.home import DEFAULT_PROFILE, Profile, command_for
from wakeline.config.remote_agents import AGENTS
from wakeline.llm.model_listing import list_models
from wakeline.llm.models import endpoint_of
from wakeline.llm.providers import PROVIDERS

_MAX_SHOWN = 30
_HEADINGS = {"ok": "Good", "warning": "Warning", "failed": "That did not work"}


@dataclass(frozen=True)
class _ProviderAccess:
    """The address and the key that worked for a provider, and the models that it listed."""

    settings: dict[str, object]  # for the `model` section of config.yaml
    new_variables: dict[str, str]  # for .env
    models: list[str]


def set_up_model(profile: Profile) -> None:
    current_model = profile.settings.model.default
    introduction = "Prompt jobs need a model; commands and reminders do not."
    if current_model:
        introduction += f" Yours is {current_model}."
    say(introduction)
    provider = choose("Provider, or Enter to skip", list(PROVIDERS), optional=True)
    if not provider:
        return
    agent = AGENTS.get(provider)
    if agent:
        say(f"Its HTTP API must be on. {agent.switch_on}\nIts key is {agent.key_place}.")
    access = _connect(profile, provider)
    has_one_choice = len(access.models) < 2
    model = agent.model if agent and has_one_choice else _ask_model(access.models)

    settings = {"default": model, **access.settings}
    if model != current_model:
        settings["price"] = None  # any saved price was for the old model
    _save(profile, settings, access.new_variables)
    outcome = f"run in {agent.name}" if agent else f"use {model}"
    say(f"Prompt jobs {outcome}. That is saved in {profile.config_file}.")
    if not agent:
        _try_saved_model(profile)
    say()


def _try_saved_model(profile: Profile) -> None:
    """A failure is explained, but the model stays saved, since the fix is often on the server's side."""
    say("Sending it one small request with a tool.")
    endpoint = endpoint_of(profile.settings.model, profile.credentials)
    results = [*examine_request(profile, endpoint), *examine_context(endpoint)]
    for result in results:
        say(f"{_HEADINGS[result.status]}: {result.detail_with_fix()}")
    if any(result.status != "ok" for result in results):
        say(f"After a change, `{command_for(profile.name)} doctor --ask` tries it again.")


def _connect(profile: Profile, provider: str) -> _ProviderAccess:
    """Asks for the provider's address and key until it lists its models."""
    usual_variable = PROVIDERS[provider].key_variable
    variable = usual_variable or "MODEL_API_KEY"
    while True:
        url = _ask_url(provider)
        # A saved key is offered only for the server that it was given for.
        is_usual_server = bool(usual_variable) and url is None
        is_same_server = is_usual_server or url == profile.settings.model.base_url
        has_saved_key = variable in profile.credentials and is_same_server
        hint = "Enter keeps yours" if has_saved_key else "Enter for none"
        key = ask_text(f"{variable} ({hint})", secret=True, optional=True)

        settings: dict[str, object] = {"provider": provider, "base_url": url, "api_key": None}
        new_variables = {}
        if key:
            new_variables[variable] = key
        if key or has_saved_key:
            settings["api_key"] = "${" + variable + "}"
        credentials = {**profile.credentials, **new_variables}
        try:
            models = list_models(endpoint_of(validated(ModelChoice, settings), credentials))
            return _ProviderAccess(settings, new_variables, models)
        except WakelineError as error:
            offer_retry(error)


def _ask_url(provider: str) -> str | None:
    """None stands for the provider's usual address."""
    usual_url, usual_variable = PROVIDERS[provider].url, PROVIDERS[provider].key_variable
    if usual_variable and provider not in AGENTS:  # a hosted service, whose address is fixed
        return None
    question = "Its address"
    if usual_url:
        question += f" (Enter for {usual_url})"
    return ask_text(question, optional=True) or None


def _ask_model(names: list[str]) -> str:
    if 0 < len(names) <= _MAX_SHOWN:
        return choose("Model", names)
    while True:
        answer = ask_text("The model's name")
        if answer in names or not names:
            return answer
        say(f"The server has no such model. {suggestion(answer, names, cutoff=0.4)}".strip())


def _save(profile: Profile, settings: dict[str, object], variables: dict[str, str]) -> None:
    profile.make_folders()
    if profile.name == DEFAULT_PROFILE and not profile.config_file.exists():
        # `up` chooses the runtime only if there is no config.yaml, so choose it before that file is made here.
        logging.basicConfig(level=logging.INFO, format="%(message)s")
        prepare_sandbox(profile)
    if variables:
        set_variables(profile.env_file, variables)
    set_section(profile.config_file, "model", settings)
