"""The search part of `setup`: asks for a provider, tries one search, and saves it as `agent.search`."""

import sys
from typing import get_args

from console.cli.printing import say
from console.setup.config_file import set_section
from console.setup.env_file import set_variables
from console.setup.questions import ask_text, choose, offer_retry
from wakeline.common.errors import NotSetUp, WakelineError
from wakeline.common.fields import validated
from wakeline.config.home import Profile, command_for
from wakeline.config.remote_agents import AGENTS
from wakeline.config.search_settings import HOSTED_SEARCH, SearchProvider, SearchSettings
from wakeline.config.settings import read_settings
from worker.public import try_search

_INTRODUCTION = """\
Prompt jobs can search the web. Their queries then go to the service that you choose.
ddgs asks public search engines and needs no key. brave and tavily need a key. searxng is a server of your own."""
_OFF = "off"


def offer_search(profile: Profile) -> None:
    """Asks only if prompt jobs run in Wakeline's own agent. Hermes and OpenClaw have their own search."""
    settings = read_settings(profile.config_file)
    if not settings.model.default or settings.model.provider in AGENTS:
        return
    # Only a terminal is asked. In a script, a spare answer to an earlier question must not send queries anywhere.
    if sys.stdin.isatty():
        set_up_search(profile)
    elif not settings.agent.search:
        say(f"`{command_for(profile.name)} setup --search` lets prompt jobs search the web.")


def set_up_search(profile: Profile) -> None:
    settings = read_settings(profile.config_file)
    if not settings.model.default:
        fix = f"Run `{command_for(profile.name)} setup`, which asks for both."
        raise NotSetUp("search is for prompt jobs, and no model is set up", fix)
    current = settings.agent.search
    options = list(get_args(SearchProvider))
    say(_INTRODUCTION)
    if current:
        say(f"Yours is {current.provider}.")
        options.append(_OFF)
    provider = choose("Search, or Enter to skip", options, optional=True)
    if not provider:
        return
    if provider == _OFF:
        set_section(profile.config_file, "agent", {"search": None})
        say("Prompt jobs no longer search.\n")
        return
    search, new_variables = _connect(profile, provider, current)
    if new_variables:
        set_variables(profile.env_file, new_variables)
    set_section(profile.config_file, "agent", {"search": search.model_dump(exclude_none=True)})
    say(
        f"A test search worked. Prompt jobs search with {provider}. That is saved in {profile.config_file}.\n"
    )


def _connect(
    profile: Profile, provider: str, current: SearchSettings | None
) -> tuple[SearchSettings, dict[str, str]]:
    """Asks for the address or the key until a search works. Returns the settings, and new variables for .env."""
    fields: dict[str, object] = {"provider": provider}
    if current and current.provider == provider:
        fields = current.model_dump()
    while True:
        new_variables = {}
        if provider == "searxng":
            url = ask_text("Its address, such as http://127.0.0.1:8888")
            if url != fields.get("url"):  # a saved key is kept only for the server that it was given for
                fields = {"provider": provider, "url": url}
        if provider in HOSTED_SEARCH:
            _, variable = HOSTED_SEARCH[provider]
            key = _ask_key(variable, has_saved=bool(fields.get("api_key")) or variable in profile.credentials)
            if key:
                new_variables[variable] = key
        given = dict(fields)
        if new_variables:
            given["api_key"] = None  # the new key is in the provider's usual variable
        try:
            search = validated(SearchSettings, given)
            try_search(search.service({**profile.credentials, **new_variables}))
            return search, new_variables
        except WakelineError as error:
            offer_retry(error)


def _ask_key(variable: str, *, has_saved: bool) -> str:
    if has_saved:
        return ask_text(f"{variable} (Enter keeps yours)", secret=True, optional=True)
    return ask_text(variable, secret=True)
