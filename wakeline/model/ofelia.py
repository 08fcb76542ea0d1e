"""Translates the options of a job of Ofelia, the Docker scheduler. Its labels and its INI file have the same ones."""

import re
from collections.abc import Collection, Mapping

from wakeline.common.errors import BadInput, quoted
from wakeline.model.entries import Entry
from wakeline.schedules.cron.dialects import to_debian_cron
from wakeline.schedules.cron.pattern import read_pattern

# Each option's values, by its name in lower case. `environment` and `volume` may have several.
Options = Mapping[str, list[str]]

_TIMEOUT = "30d"  # Ofelia has none, so its jobs get the longest that Wakeline allows
_ZONE = re.compile(r"(?:CRON_)?TZ=(\S+)\s+(.*)", re.DOTALL)
_COMMON_OPTIONS = ("schedule", "command", "no-overlap", "tty", "environment")
_SWITCHES = {
    **dict.fromkeys(("true", "t", "yes", "on", "1"), True),
    **dict.fromkeys(("false", "f", "no", "off", "0", ""), False),
}
# One word of a command. A quote counts only at a word's start, and a word that starts with one of |<># takes the rest.
_WORD = re.compile(
    r"""(?P<quote>["'`])(?P<quoted>(?:\\.|[^\\])*?)(?:(?P=quote)|\Z) | (?P<rest>[|<>\#].*) | (?P<plain>(?:\\.|\S)+)""",
    re.VERBOSE | re.DOTALL,
)
_BRACKETS = {"{": "}", "[": "]", "(": ")"}


def last(options: Options, name: str) -> str:
    return options.get(name, [""])[-1].strip()


def required(options: Options, name: str) -> str:
    value = last(options, name)
    if not value:
        raise BadInput("it is missing", "Add it.", field=name)
    return value


def common_fields(options: Options, own_options: Collection[str], warnings: list[str]) -> Entry:
    """The fields that every type of job has. `own_options` are those that the caller reads."""
    # No value is quoted, since a webhook's address or a mail password may be among them.
    ignored = sorted(name[:60] for name in options if name not in (*_COMMON_OPTIONS, *own_options))
    if ignored:
        warnings.append(f"{', '.join(ignored[:20])}: not honoured. Failures go to Wakeline's own chats.")
    if _is_on(options, "tty"):
        warnings.append("tty: not honoured, so the command has no terminal.")
    return {
        **read_schedule(required(options, "schedule"), warnings),
        "command": split_command(required(options, "command")),
        "overlap": "skip" if _is_on(options, "no-overlap") else "allow",
        "timeout": _TIMEOUT,
    }


def variables(options: Options) -> dict[str, str]:
    found = {}
    for assignment in options.get("environment", []):
        name, equals, value = assignment.partition("=")
        if not (name and equals):
            raise BadInput(
                "one of its values is not NAME=VALUE", "Write each in that way.", field="environment"
            )
        found[name] = value
    return found


def read_schedule(text: str, warnings: list[str]) -> Entry:
    """The fields `schedule` and, if the text names a zone, `tz`."""
    entry = {}
    zone = _ZONE.fullmatch(text)
    if zone:
        entry["tz"], text = zone.groups()
    fields = text.split()
    if fields[0] == "@every":
        return entry | {"schedule": " ".join(["every", *fields[1:]])}
    if len(fields) == 5:
        text = _with_seconds(" ".join(fields), warnings)
    return entry | {"schedule": to_debian_cron(text, "first", warnings)}


def _with_seconds(five_fields: str, warnings: list[str]) -> str:
    """Ofelia 0.3 starts five fields with the second, and leaves out the weekday. Later ones start with the minute."""
    newer, older = f"0 {five_fields}", f"{five_fields} *"
    if not _is_valid(older):
        return newer
    if not _is_valid(newer):
        return older
    warnings.append(
        f"schedule: {quoted(five_fields)} is read with the minute first, as by cron and Ofelia 0.4. Ofelia 0.3 read "
        f"it with the second first. To settle it, write {quoted(newer)}, or {quoted(older)} for what 0.3 did."
    )
    return newer


def _is_valid(six_fields: str) -> bool:
    _, _, from_minute = six_fields.partition(" ")
    try:
        read_pattern(to_debian_cron(from_minute, "first", []))
    except BadInput:
        return False
    return True


def split_command(command: str) -> list[str]:
    """The command's words as Ofelia splits them. It uses no shell, and a backslash escapes in any quotes too."""
    words, position = [], 0
    while word := _WORD.search(command, position):
        position = word.end()
        if word[0][0] in _BRACKETS:
            position = _end_of_brackets(command, word.start())
            words.append(_unescaped(command[word.start() : position]))
        else:
            words.append(word["rest"] or _unescaped(word["plain"] or word["quoted"]))
    return words


def _end_of_brackets(command: str, start: int) -> int:
    """A word that starts with a bracket lasts until that is closed, so JSON needs no quotes."""
    awaited = []
    for piece in re.finditer(r"""\\.|(["'`])(?:\\.|[^\\])*?\1|.""", command[start:], re.DOTALL):
        if piece[0] in _BRACKETS:
            awaited.append(_BRACKETS[piece[0]])
        elif piece[0] == awaited[-1]:
            awaited.pop()
        if not awaited:
            return start + piece.end()
    return len(command)


def _unescaped(text: str) -> str:
    return re.sub(r"\\(.)", r"\1", text, flags=re.DOTALL)


def _is_on(options: Options, name: str) -> bool:
    value = last(options, name)
    if value.lower() not in _SWITCHES:
        raise BadInput(f"{quoted(value)} is not a switch", "Write true or false.", field=name)
    return _SWITCHES[value.lower()]
