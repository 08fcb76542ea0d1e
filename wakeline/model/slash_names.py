"""Which messages are slash commands. `wakeline.slash` answers them."""

import re
from collections.abc import Collection
from enum import StrEnum, auto

from wakeline.common.errors import suggestion


class SlashCommand(StrEnum):
    PULSE = auto()
    REMIND = auto()
    CRON = auto()
    HELP = auto()
    START = auto()  # Telegram sends it when a chat is opened


# Any bot in a group may be meant by the others.
OUR_OWN = (SlashCommand.PULSE, SlashCommand.REMIND, SlashCommand.CRON)
# What people type, and so may mistype.
TYPED = tuple(command.value for command in (*OUR_OWN, SlashCommand.HELP))
_FIRST_WORD = re.compile(r"([/!])(\w[\w-]*)(?:\s|$)")


def command_name(text: str) -> str | None:
    """The command that a message would be, if there is one of that name."""
    if not (match := _FIRST_WORD.match(text)):
        return None
    name = match[2].lower()
    # Matrix and Slack clients keep `/` for themselves, so ours can start with `!` too.
    return name if match[1] == "/" or name in TYPED else None


def is_command(text: str, of_plugins: Collection[str] | None) -> bool:
    """A path, as in "/tmp is full", is none. Where the plugins' commands are not known, any may be one."""
    if (name := command_name(text)) is None:
        return False
    if of_plugins is None:
        return True
    return name in (*SlashCommand, *of_plugins) or bool(suggestion(name, [*TYPED, *of_plugins]))
