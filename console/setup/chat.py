"""The chat part of `setup`: signs in to a platform, picks a chat and sends a test message to it.

Each answer is saved only once it has worked.
"""

import re
from collections.abc import Mapping

from console.cli.printing import say
from console.setup.env_file import set_variables
from console.setup.questions import ask_text, choose, offer_retry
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
    name = name.lower()
    if name not in names:
        fix = suggestion(name, names) or f"Use one of {', '.join(names)}."
        raise BadInput(f"there is no platform {quoted(name)}", fix, field="--platform")

    profile.make_folders()
    _sign_in(context, name)
    target = _reach_a_chat(context, name)
    _, _, address = str(target).partition(":")
    set_variables(profile.env_file, {f"{name.upper()}_HOME_CHANNEL": address})
    say(
        f"The test message was sent. It is all saved in {profile.env_file}; running services need no restart."
    )
    _print_next_steps(context, name, target)


def _print_next_steps(context: Context, name: str, target: Target) -> None:
    home_channel = context.routes.home()
    if target not in home_channel:
        others = ", ".join(shown_target(str(chat)) for chat in home_channel) or "nobody"
        say(
            f"Alerts of `local` jobs still go to {others}. To change that, set `delivery.home` in config.yaml."
        )
    if name in context.platforms.receiving_names():
        missing_step = context.platforms.why_not_receiving(name, context.profile.credentials)
        if missing_step:
            say(f"To talk to the bot there, and use /pulse: {missing_step}")
    say(f"Try: {command_for(context.profile.name)} cron create 'in 1m' --text 'It works' --deliver {name}")


def _sign_in(context: Context, name: str) -> None:
    """Asks for the platform's variables until it accepts them, and saves them."""
    platform = adapter_class(name)
    wanted = platform.needs if platform.asks is None else platform.asks
    answers: dict[str, str] = {}
    while True:
        answers |= _ask_variables(wanted, {**context.profile.credentials, **answers})
        try:
            account = ask(name, {**context.profile.credentials, **answers}, lambda adapter: adapter.check())
        except WakelineError as error:
            offer_retry(error)
            continue
        if answers:
            set_variables(context.profile.env_file, answers)
        if account:
            say(f"Signed in as {account}.")
        return


def _ask_variables(wanted: Mapping[str, str], known: Mapping[str, str]) -> dict[str, str]:
    answers = {}
    for variable, hint in wanted.items():
        say(f"\n{variable}: {hint}")
        question = variable
        if variable in known:
            question += " (Enter keeps the one you have)"
        if answer := ask_text(question, secret=bool(_SECRET.search(variable)), optional=True):
            answers[variable] = answer
    return answers


def _reach_a_chat(context: Context, name: str) -> Target:
    """Asks for a chat until the test message has been sent to one."""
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
            offer_retry(error)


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
        question = "No chat yet. Enter to look again, or an id"
        if chats:
            question = "Its number or id, or Enter to look again"
        if answer := ask_text(question, optional=True):
            by_number = {str(number): chat.address for number, chat in enumerate(chats, 1)}
            return by_number.get(answer, answer)
