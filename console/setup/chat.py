"""From a bot's token to a test message. Each answer is saved once it has been seen to work."""

import re
from collections.abc import Mapping

from console.cli.printing import say
from console.setup.env_file import set_variables
from console.setup.questions import ask_text, choose, go_on_after
from gateway_bridge.public import adapter_class, ask, send_now
from wakeline.common.errors import BadInput, WakelineError, quoted, suggestion
from wakeline.config.home import command_for
from wakeline.model.targets import Target, parse_targets, shown_target
from wakeline.operations.context import Context

_SECRET = re.compile(r"TOKEN|SECRET|PASSWORD|KEY|WEBHOOK|APPRISE")
_TEST_MESSAGE = "**Wakeline** can reach this chat. Results and alerts will arrive here."


def set_up_chat(context: Context, name: str | None) -> None:
    names, profile = context.platforms.names(), context.profile
    if name is None:
        say("Where should Wakeline send results and alerts?")
        name = choose("Platform, or Enter to skip", names, optional=True)
        if not name:
            return
    elif (name := name.lower()) not in names:
        fix = suggestion(name, names) or f"Use one of {', '.join(names)}."
        raise BadInput(f"there is no platform {quoted(name)}", fix, field="--platform")

    profile.make_folders()
    _sign_in(context, name)
    target = _reach_a_chat(context, name)
    set_variables(profile.env_file, {f"{name.upper()}_HOME_CHANNEL": str(target).partition(":")[2]})
    say(
        f"The test message was sent. It is all saved in {profile.env_file}; running services need no restart."
    )
    if target not in (home := context.routes.home()):
        others = ", ".join(shown_target(str(place)) for place in home) or "nobody"
        say(
            f"Alerts of `local` jobs still go to {others}. To change that, set `delivery.home` in config.yaml."
        )
    if name in context.platforms.heard() and (
        why := context.platforms.why_unheard(name, profile.credentials)
    ):
        say(f"To talk to the bot there, and use /pulse: {why}")
    say(f"Try: {command_for(profile.name)} cron create 'in 1m' --text 'It works' --deliver {name}")


def _sign_in(context: Context, name: str) -> None:
    platform, answers = adapter_class(name), dict[str, str]()
    while True:
        known = {**context.profile.credentials, **answers}
        answers |= _ask_variables(platform.needs if platform.asks is None else platform.asks, known)
        try:
            who = ask(name, {**context.profile.credentials, **answers}, lambda adapter: adapter.check())
        except WakelineError as error:
            go_on_after(error)
            continue
        if answers:
            set_variables(context.profile.env_file, answers)
        if who:
            say(f"Signed in as {who}.")
        return


def _ask_variables(wanted: Mapping[str, str], known: Mapping[str, str]) -> dict[str, str]:
    answers = {}
    for variable, hint in wanted.items():
        say(f"\n{variable}: {hint}")
        question = f"{variable} (Enter keeps the one you have)" if variable in known else variable
        if answer := ask_text(question, secret=bool(_SECRET.search(variable)), optional=True):
            answers[variable] = answer
    return answers


def _reach_a_chat(context: Context, name: str) -> Target:
    if about := adapter_class(name).chat_help:
        say(f"\n{about}")
    while True:
        address = _ask_address(context, name).removeprefix(f"{name}:")
        try:
            target = context.routes.resolve_all(parse_targets(f"{name}:{address}"))[0]
            delivery = send_now(context, target, _TEST_MESSAGE, "markdown")
            if delivery.status == "sent":
                return target
            raise WakelineError(f"not sent to {delivery.target}: {delivery.reason}")
        except WakelineError as error:
            go_on_after(error)


def _ask_address(context: Context, name: str) -> str:
    while True:
        try:
            chats = ask(name, context.profile.credentials, lambda adapter: adapter.find_chats())
        except WakelineError as error:
            say(f"Its chats cannot be listed: {error}")
            chats = None
        if chats is None:
            return ask_text("Address")
        for number, chat in enumerate(chats, 1):
            say(f"  {number}. {chat.label} ({chat.address})")
        question = (
            "Its number or id, or Enter to look again"
            if chats
            else "No chat yet. Enter to look again, or an id"
        )
        if answer := ask_text(question, optional=True):
            return {str(number): chat.address for number, chat in enumerate(chats, 1)}.get(answer, answer)
