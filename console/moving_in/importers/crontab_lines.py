"""The lines of a crontab, split as Debian's cron splits them."""

import pwd
import re
import shutil
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

from console.moving_in.importers.values import without_colours

_VARIABLE = re.compile(r"""(?P<quote>["']?)(?P<name>[A-Za-z_][\w.-]*)(?P=quote)\s*=\s*(?P<value>.*)""")
# What comes along when a terminal's text is copied: the prompt with its command, the next prompt, a code fence.
_PASTED = re.compile(
    r"(?:[^\s=].{0,200}?)??(?<![^\s$#%>])(?:sudo )?(?:crontab(?: -u ?\S+)? -[le](?: -u ?\S+)?|cat /etc/cron\S+)"
    r"|\[?[\w.-]+@[\w.-]+[: ].{0,200}[$#%]|[$%>]|```\w*"
)
_START = re.compile(r"-?[0-9*@０-９＊＠]")
_AT_THE_MARGIN = re.compile(r"^(?:@[a-z]{5,8}|[0-9*][0-9*/,-]*[ \t]+[0-9*][0-9*/,-]*)[ \t]+\S", re.MULTILINE)
_ENOUGH_LINES = 1000
_ACCOUNT = re.compile(r"[a-z_][a-z0-9_.-]{0,31}\$?", re.IGNORECASE)
# Not all of them are on this machine, and none is a user's name.
_PROGRAMS = re.compile(
    r"cd|test|exec|source|export|env|eval|if|for|sudo|flock|nice|timeout|sleep|echo|run-parts|(ba|z|da)?sh"
    r"|(python|php|perl|ruby)[0-9.]*|node|npm|npx|deno|bun|java|uvx?|poetry|docker|git|curl|wget|rsync|find"
)
_COLUMNS = re.compile(r"^#.{0,80}\b(?:dow|\*)\s+(user(?:-?name)?\s+)?command\b", re.MULTILINE)


@dataclass(frozen=True)
class Variable:
    number: int
    name: str
    value: str


@dataclass(frozen=True)
class CrontabLine:
    """One that should be a job. `schedule` is empty if it does not start like one."""

    number: int
    schedule: str
    rest: str


def read_lines(text: str) -> Iterator[Variable | CrontabLine]:
    for number, raw in enumerate(text.split("\n"), 1):
        line = raw.strip().strip("\ufeff\u200b")
        # Further on in a line, a colour's code is the command's own.
        line = without_colours(line) if line.startswith("\x1b") else line
        if not line or line[0] in "#＃":
            continue
        if variable := _VARIABLE.fullmatch(line):
            value = variable["value"]
            in_quotes = len(value) > 1 and value[0] == value[-1] and value[0] in "'\""
            yield Variable(number, variable["name"], value[1:-1] if in_quotes else value)
        elif _START.match(line):
            # A dash in front asks cronie not to log the run.
            count = 1 if line.removeprefix("-")[0] in "@＠" else 5
            parts = line.removeprefix("-").split(None, count)
            yield CrontabLine(number, " ".join(parts[:count]), "".join(parts[count:]))
        elif not _PASTED.fullmatch(line):
            yield CrontabLine(number, "", line)


def is_crontab(text: str) -> bool:
    """Whether it is one, rather than JSON or YAML, which may quote a crontab's line."""
    for index, line in enumerate(read_lines(text)):
        if isinstance(line, Variable) or line.schedule:
            return True
        if index == 0 and re.match(r"[\[{\"']|/[/*]|-(?:--|\s|$)|%YAML", line.rest):
            return False
        # A title such as "My crontab:" looks like YAML, where a quoted line would be indented.
        if index == 0 and re.match(r"[\w$ -]{1,80}:(?:\s|$)", line.rest):
            return bool(_AT_THE_MARGIN.search(text))
    return False


def has_user_column(text: str) -> bool:
    """A system crontab says so in its header, names a user of this machine, or has a name before each program."""
    lines = (
        line for line in read_lines(text) if isinstance(line, CrontabLine) and line.schedule and line.rest
    )
    pairs = [[*line.rest.split(None, 2), "", ""][:2] for line in islice(lines, _ENOUGH_LINES)]
    named = {
        (first, second) for first, second in pairs if second and second[0] != "-" and _may_be_user(first)
    }
    if named and (header := _COLUMNS.search(text)):
        return bool(header[1])
    if any(first in ("root", "www-data") for first, _ in named):
        return True
    if not named or not all((first, second) in named for first, second in pairs):
        return False
    return any(_is_account(first) or _is_program(second) for first, second in named)


def is_account_name(word: str) -> bool:
    return bool(_ACCOUNT.fullmatch(word))


def _may_be_user(word: str) -> bool:
    return is_account_name(word) and not _PROGRAMS.fullmatch(word) and not shutil.which(word)


def _is_account(word: str) -> bool:
    try:
        return bool(pwd.getpwnam(word))
    except KeyError:
        return False


def _is_program(word: str) -> bool:
    return bool(_PROGRAMS.fullmatch(word) or re.match(r"/.*bin/|/.*\.sh$", word[:500]))


def split_input(rest: str) -> tuple[str, str | None]:
    """The command, and the standard input that follows its first bare %, where each further one ends a line."""
    command: list[str] = []
    for token in re.finditer(r"\\.|%|[^\\%]+|\\", rest):
        if token[0] == "%":
            given = re.sub(r"\\.|%", lambda m: {"%": "\n", "\\%": "%"}.get(m[0], m[0]), rest[token.end() :])
            return "".join(command), given if given.endswith("\n") or not given else f"{given}\n"
        command.append(token[0][1] if token[0] in ("\\%", "\\\\") else token[0])
    return "".join(command), None
