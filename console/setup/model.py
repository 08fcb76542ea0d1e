"""Choosing the model of prompt jobs."""

import logging

from console.cli.printing import say
from console.setup.config_file import set_section
from console.setup.env_file import set_variables
from console.setup.questions import ask_text, choose, go_on_after
from console.up.first_start import prepare_sandbox
from wakeline.common.errors import WakelineError, suggestion
from wakeline.common.fields import validated
from wakeline.config.agent_settings import ModelChoice
from wakeline.config.home import DEFAULT_PROFILE, Profile
from wakeline.config.remote_agents import AGENTS
from wakeline.llm.model_listing import list_models
from wakeline.llm.models import PROVIDERS, endpoint_of

_MAX_SHOWN = 30


def set_up_model(profile: Profile) -> None:
    now = profile.settings.model.default
    say(
        f"Prompt jobs need a model; commands and reminders do not. {f'Yours is {now}.' if now else ''}".strip()
    )
    provider = choose("Provider, or Enter to skip", list(PROVIDERS), optional=True)
    if not provider:
        return
    usual_url, variable = PROVIDERS[provider]
    if agent := AGENTS.get(provider):
        say(f"Its HTTP API must be on. {agent.switch_on}\nIts key is {agent.key_place}.")
    while True:
        url = (
            None
            if variable and not agent
            else ask_text(f"Its address{f' (Enter for {usual_url})' * bool(usual_url)}", optional=True)
        )
        name = variable or "MODEL_API_KEY"
        # A key that was given for one server is not sent to another.
        kept = name in profile.credentials and bool(
            (variable and not url) or (url or None) == profile.settings.model.base_url
        )
        key = ask_text(f"{name} (Enter {'keeps yours' if kept else 'for none'})", secret=True, optional=True)
        credentials = {**profile.credentials, **({name: key} if key else {})}
        fields: dict[str, object] = {"provider": provider, "base_url": url or None}
        fields["api_key"] = f"${{{name}}}" if key or kept else None
        try:
            names = list_models(endpoint_of(validated(ModelChoice, fields), credentials))
            break
        except WakelineError as error:
            go_on_after(error)

    model = agent.model if agent and len(names) < 2 else _ask_model(names)
    profile.make_folders()
    if profile.name == DEFAULT_PROFILE and not profile.config_file.exists():
        # `up` chooses the runtime only while there is no file.
        logging.basicConfig(level=logging.INFO, format="%(message)s")
        prepare_sandbox(profile)
    if key:
        set_variables(profile.env_file, {name: key})
    set_section(
        profile.config_file, "model", {"default": model, **fields} | ({} if model == now else {"price": None})
    )
    say(
        f"Prompt jobs {f'run in {agent.name}' if agent else f'use {model}'}. That is saved in {profile.config_file}.\n"
    )


def _ask_model(names: list[str]) -> str:
    if 0 < len(names) <= _MAX_SHOWN:
        return choose("Model", names)
    while (answer := ask_text("The model's name")) not in names and names:
        say(f"The server has no such model. {suggestion(answer, names, cutoff=0.4)}".strip())
    return answer
