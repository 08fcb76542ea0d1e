"""Answers the slash commands that people type in a chat. They call no model, and a chat manages only its own wakes."""

from collections.abc import Callable

from wakeline.common.errors import WakelineError, suggestion
from wakeline.model.chats import ReplyContext
from wakeline.model.job_changes import author_in_run
from wakeline.model.runs import Run
from wakeline.model.slash_names import SUGGESTED, YIELDING_TO_PLUGINS, SlashCommand
from wakeline.operations.context import Context
from wakeline.operations.incoming import pass_to_agent
from wakeline.slash import conversation, cron, pulse, questions, remind, snooze, spend, status
from wakeline.slash.actions import Action, Takes
from wakeline.slash.request import Request

_HELP_BY_COMMAND = {
    "remind": remind.HELP,
    "snooze": snooze.HELP,
    "done": snooze.DONE_HELP,
    "pulse": pulse.HELP,
    "cron": cron.HELP,
    "approve": questions.HELP,
    "spend": spend.HELP,
    "status": status.HELP,
    "new": conversation.NEW_HELP,
    "stop": conversation.STOP_HELP,
}
_HELP = "\n\n".join([*_HELP_BY_COMMAND.values(), "Anything else goes to the agent."])


def _help(request: Request) -> str:
    if not request.text:
        return _HELP
    name = request.text.lower().lstrip("/!")
    if name not in _HELP_BY_COMMAND:
        raise request.unused(request.text)
    return _HELP_BY_COMMAND[name]


_COMMANDS: dict[str, Callable[[Request], str]] = {
    SlashCommand.PULSE: pulse.pulse,
    SlashCommand.REMIND: remind.remind,
    SlashCommand.SNOOZE: snooze.snooze,
    SlashCommand.CRON: cron.cron,
    SlashCommand.SPEND: spend.spend,
    SlashCommand.DONE: snooze.done,
    SlashCommand.NEW: conversation.new,
    SlashCommand.STOP: conversation.stop,
    SlashCommand.STATUS: status.status,
    SlashCommand.APPROVE: questions.approve,
    SlashCommand.DENY: questions.deny,
    SlashCommand.ANSWER: questions.answer,
    SlashCommand.QUESTIONS: questions.list_questions,
    SlashCommand.APPROVALS: questions.approvals,
    SlashCommand.HELP: Action(f"help [{' | '.join(_HELP_BY_COMMAND)}]", _help, Takes.VALUE),
    # Telegram adds the payload of the link that opened the chat. No person typed that, so it is not refused.
    SlashCommand.START: lambda _: _HELP,
}


def answer(context: Context, run: Run) -> str:
    """Runs a command and returns its reply, or its error. The reply is empty if the text was passed on to the agent."""
    context = context.by(author_in_run("chat", run))
    text, reply_context = str(run.job.command), ReplyContext(run.replies_to, run.thread_start)
    chat, prefix, is_press = run.job.chat or "", text[0], run.button is not None
    if is_press:
        prefix = context.platforms.command_prefix(chat.partition(":")[0])
    name, rest = Request(context, chat, text[1:], run.id, prefix, reply_context, is_press).next_word()
    try:
        if name in _COMMANDS and (is_press or not _belongs_to_plugin(name, context)):
            return _COMMANDS[name](rest)
        return _run_plugin_command(name, rest)
    except WakelineError as error:
        return f"That did not work: {error}"


def _belongs_to_plugin(name: str, context: Context) -> bool:
    if name not in YIELDING_TO_PLUGINS or not context.profile.settings.plugins.active:
        return False
    from wakeline.plugins import load_plugins

    return name in load_plugins(context.profile).chat_commands


def _run_plugin_command(name: str, request: Request) -> str:
    from wakeline.plugins import load_plugins

    commands = load_plugins(request.context.profile).chat_commands
    if name not in commands:
        if hint := suggestion(name, [*SUGGESTED, *commands]):
            return f"There is no command /{name}. {hint}"
        pass_to_agent(request.context, request.run_id)
        return ""
    plugin, command = commands[name]
    return str(plugin.host.call(f"command /{name}", command.handler, request.text) or "Done.")
