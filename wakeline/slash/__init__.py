"""Answers the slash commands that people type in a chat. They call no model, and a chat manages only its own wakes."""

from collections.abc import Callable

from wakeline.common.errors import WakelineError, suggestion
from wakeline.model.slash_names import TYPED, SlashCommand
from wakeline.operations.context import Context
from wakeline.operations.incoming import pass_to_agent
from wakeline.slash import cron, pulse
from wakeline.slash.request import Request

_HELP = "\n\n".join([pulse.HELP, cron.HELP, "Anything else goes to the agent."])
_COMMANDS: dict[str, Callable[[Request], str]] = {
    SlashCommand.PULSE: pulse.pulse,
    SlashCommand.REMIND: pulse.remind,
    SlashCommand.CRON: cron.cron,
    SlashCommand.HELP: lambda _: _HELP,
    SlashCommand.START: lambda _: _HELP,
}


def answer(context: Context, chat: str, text: str, run_id: str) -> str:
    """Runs a command and returns its reply, or its error. The reply is empty if the text was passed on to the agent."""
    name, rest = Request(context, chat, text[1:], run_id).next_word()  # without the slash
    try:
        if name in _COMMANDS:
            return _COMMANDS[name](rest)
        return _run_plugin_command(name, rest)
    except WakelineError as error:
        return f"That did not work: {error}"


def _run_plugin_command(name: str, request: Request) -> str:
    from wakeline.plugins import load_plugins

    commands = load_plugins(request.context.profile).chat_commands
    if name not in commands:
        if hint := suggestion(name, [*TYPED, *commands]):
            return f"There is no command /{name}. {hint}"
        pass_to_agent(request.context, request.run_id)
        return ""
    plugin, command = commands[name]
    return str(plugin.host.call(f"command /{name}", command.handler, request.text) or "Done.")
