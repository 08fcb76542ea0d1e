"""Splits a message that starts with a watcher, such as `file /var/log/syslog tell me what is new`."""

import re

from wakeline.common.errors import BadInput
from wakeline.schedules.messages.cuts import STRAIGHTEN_QUOTES
from wakeline.schedules.watch.parts import watch_kind
from wakeline.schedules.watch.text import watch_from_text

_MAX_WORDS = 24
_OPTION = re.compile(
    r"(matching|ignoring|selector|attribute|json|charset|items|checked|user|password|subject) "
    r"""|headers? (["'`“‘]|\S+:)|every \d""",
    re.IGNORECASE,
)
_SOURCE = re.compile(r"""://|\$\{|\.ics\b|^[/~"'`“‘]""", re.IGNORECASE)
_QUOTES = "\"'`“‘"


def watcher_subject(message: str) -> str | None:
    """What a watcher would watch, if the message starts with a trigger's word. It keeps any opening quote."""
    words = message.split(maxsplit=2)
    if len(words) < 2 or not watch_kind(words[0].lstrip(_QUOTES)):
        return None
    if words[0][0] in _QUOTES:
        return words[0]
    # "feed the cat" and "mail the parcel" are no watchers.
    if words[0].lower() in ("feed", "mail", "calendar") and not _SOURCE.search(words[1]):
        return None
    return words[1]


def split_watcher(message: str, usage: str) -> tuple[str, str]:
    """The longest start that reads as a watcher, and the rest."""
    ends = [word.end() for word in re.finditer(r"\S+", message)][:_MAX_WORDS]
    errors: list[BadInput] = []
    for end in reversed(ends[1:]):
        when, rest = message[:end].translate(STRAIGHTEN_QUOTES), message[end:].strip()
        try:
            watch = watch_from_text(when)
        except BadInput as error:
            errors.append(BadInput(error.cause, error.fix, field="schedule"))
            continue
        if watch is None:
            continue
        # If the rest starts like an option, that option is broken, and is not the start of the note.
        if errors and _OPTION.match(rest):
            # The last candidate ended at the option's name. The one before it included the option's value, so its
            # error is more useful.
            raise errors[-2:][0]
        if watch.kind == "command" and re.match(r"[-|/<>&]", rest):
            raise BadInput("the command seems to go on", 'Put it in quotes: command "df -h"')
        if not rest:
            raise BadInput("nothing follows the watcher", usage)
        return when, rest
    raise errors[-1] if errors else BadInput("it does not start with a time or a watcher", usage)
