"""Which messages are slash commands. `wakeline.slash` answers them."""

import re
from collections.abc import Collection
from enum import StrEnum, auto

from wakeline.common.errors import suggestion


class SlashCommand(StrEnum):
    PULSE = auto()
    REMIND = auto()
    SNOOZE = auto()
    CRON = auto()
    SPEND = auto()
    DONE = auto()
    NEW = auto()
    STOP = auto()
    STATUS = auto()
    APPROVE = auto()
    DENY = auto()
    ANSWER = auto()
    QUESTIONS = auto()
    APPROVALS = auto()
    HELP = auto()
    START = auto()  # Telegram sends it when a chat is opened


# The commands that can only mean Wakeline. In a group, /help or /stop may be meant for another bot.
OUR_OWN = (
    SlashCommand.PULSE,
    SlashCommand.REMIND,
    SlashCommand.SNOOZE,
    SlashCommand.CRON,
    SlashCommand.SPEND,
    SlashCommand.APPROVE,
    SlashCommand.DENY,
    SlashCommand.ANSWER,
    SlashCommand.QUESTIONS,
    SlashCommand.APPROVALS,
)
# A plugin may have had one of these names before Wakeline did, so the plugin's command wins, and `doctor` notes it.
# Add each new command here.
YIELDING_TO_PLUGINS = frozenset(
    {
        "snooze",
        "spend",
        "done",
        "new",
        "stop",
        "status",
        "approve",
        "deny",
        "answer",
        "questions",
        "approvals",
    }
)
# What people type.
TYPED = tuple(command.value for command in SlashCommand if command != SlashCommand.START)
# A word that is close to one of these is taken for a typing mistake. Too many real words, such as /send and /news,
# are close to the other commands.
SUGGESTED = ("pulse", "remind", "snooze", "cron", "help", "approve")
_FIRST_WORD = re.compile(r"([/!])(\w[\w-]*)(?:\s|$)")


def command_name(text: str) -> str | None:
    """The name after the slash that a message starts with, whether or not such a command exists."""
    match = _FIRST_WORD.match(text)
    if not match:
        return None
    prefix, name = match[1], match[2].lower()
    # Matrix and Slack clients keep `/` for themselves, so ours can start with `!` too.
    if prefix == "/" or name in TYPED:
        return name
    return None


def is_command(text: str, of_plugins: Collection[str] | None) -> bool:
    """Whether a message is a known command, or a near miss of one. "/tmp is full" is neither.

    `of_plugins` is None if the plugins' commands are not known. Then any name counts.
    """
    name = command_name(text)
    if name is None:
        return False
    if of_plugins is None:
        return True
    return name in (*SlashCommand, *of_plugins) or bool(suggestion(name, [*SUGGESTED, *of_plugins]))
