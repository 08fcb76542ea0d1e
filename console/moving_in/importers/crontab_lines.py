"""Splits a crontab into variables and job lines, as Debian's cron does, and recognises a crontab by its text."""

import pwd
import re
import shutil
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

from console.moving_in.importers.values import without_colours
from wakeline.common.documents.limits import MAX_BYTES

_VARIABLE = re.compile(r"""(?P<quote>["']?)(?P<name>[A-Za-z_][\w.-]*)(?P=quote)\s*=\s*(?P<value>.*)""")
# What comes along when a terminal's text is copied: the prompt with its command, the next prompt, a code fence.
_PASTED = re.compile(
    r"(?:[^\s=].{0,200}?)??(?<![^\s$#%>])(?:sudo )?(?:crontab(?: -u ?\S+)? -[le](?: -u ?\S+)?|cat /etc/cron\S+)"
    r"|\[?[\w.-]+@[\w.-]+[: ].{0,200}[$#%]|[$%>]|```\w*"
)
_JOB_START = re.compile(r"-?[0-9*@０-９＊＠]")
_UNINDENTED_JOB = re.compile(r"^(?:@[a-z]{5,8}|[0-9*][0-9*/,-]*[ \t]+[0-9*][0-9*/,-]*)[ \t]+\S", re.MULTILINE)
# Times in quotes, as a command line wants them. A colon or a comma after the quotes would make it YAML or JSON.
_QUOTED_TIMES = re.compile(r"""["'“‘]([0-9*@][^"'”’]{0,200})["'”’](\s+[^\s:,].*)""")
_DAYS = r"(?:mon|tue|wed|thu|fri|sat|sun)"
_TIME_FIELD = re.compile(rf"[\d*?][\d*?/,#L-]*|{_DAYS}(?:[,-]{_DAYS})*(?:#\d|L)?", re.IGNORECASE)
_COMMENT = re.compile(rb"(?<![^\r\n])[ \t]*+#[^\r\n]*")
_ESCAPES = {"\\%": "%", "\\\\": "\\"}
_MAX_LINES_EXAMINED = 1000
_ACCOUNT = re.compile(r"[a-z_][a-z0-9_.-]{0,31}\$?", re.IGNORECASE)
# Common first words of a command. They are never taken for a user's name, even if they are not installed here.
_PROGRAMS = re.compile(
    r"cd|test|exec|source|export|env|eval|if|for|sudo|flock|nice|timeout|sleep|echo|run-parts|(ba|z|da)?sh"
    r"|(python|php|perl|ruby)[0-9.]*|node|npm|npx|deno|bun|java|uvx?|poetry|docker|git|curl|wget|rsync|find"
)
# The comment that names the columns, such as "# m h dom mon dow user command".
_COLUMNS = re.compile(r"^#.{0,80}\b(?:dow|\*)\s+(user(?:-?name)?\s+)?command\b", re.MULTILINE)


@dataclass(frozen=True)
class Variable:
    number: int
    name: str
    value: str


@dataclass(frozen=True)
class CrontabLine:
    """A line that is no variable or comment. `schedule` is empty if it does not start like a job."""

    number: int
    schedule: str
    rest: str

    @property
    def has_sixth_field(self) -> bool:
        """Whether a time field follows the fifth, as in a line that has seconds. `mon` may also be a user."""
        first, *others = self.rest.split(None, 1) or [""]
        if self.schedule.startswith("@") or not others or not _TIME_FIELD.fullmatch(first[:100]):
            return False
        return not _is_account(first) and not shutil.which(first)


def with_plain_comments(data: bytes) -> bytes:
    """A crontab with its comments in ASCII, since cron takes any bytes there. Another file stays as it is."""
    if data.isascii() or b"\0" in data or len(data) > MAX_BYTES:
        return data
    plain = _COMMENT.sub(lambda comment: comment[0].decode("ascii", "ignore").encode(), data)
    if is_crontab(plain.decode(errors="replace")):
        return plain
    return data


def read_lines(text: str) -> Iterator[Variable | CrontabLine]:
    """Leaves out blank lines, comments, and shell prompts that were copied along with the crontab."""
    for number, raw in enumerate(text.split("\n"), 1):
        line = raw.strip().strip("\ufeff\u200b")
        # A line that starts with a colour code was copied from a terminal. A later code is the command's own.
        if line.startswith("\x1b"):
            line = without_colours(line)
        if not line or line.startswith(("#", "＃")):
            continue
        quoted_times = _QUOTED_TIMES.fullmatch(line)
        if quoted_times:
            line = "".join(quoted_times.groups())
        variable = _VARIABLE.fullmatch(line)
        if variable:
            yield Variable(number, variable["name"], _unquoted(variable["value"]))
        elif _JOB_START.match(line):
            yield _job_line(number, line)
        elif not _PASTED.fullmatch(line):
            yield CrontabLine(number, "", line)


def _unquoted(value: str) -> str:
    if len(value) > 1 and value[0] == value[-1] and value[0] in "'\"":
        return value[1:-1]
    return value


def _job_line(number: int, line: str) -> CrontabLine:
    line = line.removeprefix("-")  # a dash in front asks cronie not to log the run
    time_fields = 1 if line.startswith(("@", "＠")) else 5
    parts = line.split(None, time_fields)
    return CrontabLine(number, " ".join(parts[:time_fields]), "".join(parts[time_fields:]))


def is_crontab(text: str) -> bool:
    """Whether the text is a crontab, and not JSON or YAML that quotes a crontab's line."""
    for index, line in enumerate(read_lines(text)):
        if isinstance(line, Variable) or line.schedule:
            return True
        if index == 0 and re.match(r"[\[{\"']|/[/*]|-(?:--|\s|$)|%YAML", line.rest):
            return False
        # A title such as "My crontab:" looks like YAML. But in YAML a quoted cron line would be indented.
        if index == 0 and re.match(r"[\w$ -]{1,80}:(?:\s|$)", line.rest):
            return bool(_UNINDENTED_JOB.search(text))
    return False


def has_user_column(text: str) -> bool:
    """Whether this is a system crontab, which has a user's name between the times and the command."""
    pairs = list(islice(_first_two_words(text), _MAX_LINES_EXAMINED))
    candidates = {(first, second) for first, second in pairs if _may_be_user_and_command(first, second)}
    if not candidates:
        return False
    header = _COLUMNS.search(text)
    if header:
        return bool(header[1])
    if any(first in ("root", "www-data") for first, _ in candidates):
        return True
    # With no clearer sign, every line must fit, and one must name a real user or a known program.
    if not candidates.issuperset(pairs):
        return False
    return any(_is_account(first) or _is_program(second) for first, second in candidates)


def _first_two_words(text: str) -> Iterator[tuple[str, str]]:
    """For each job, the two words after its times. The second may be empty."""
    for line in read_lines(text):
        if isinstance(line, CrontabLine) and line.schedule and line.rest and not line.has_sixth_field:
            first, *others = line.rest.split(None, 2)
            yield first, others[0] if others else ""


def is_account_name(word: str) -> bool:
    return bool(_ACCOUNT.fullmatch(word))


def _may_be_user_and_command(first: str, second: str) -> bool:
    if not second or second.startswith("-"):
        return False
    return is_account_name(first) and not _PROGRAMS.fullmatch(first) and not shutil.which(first)


def _is_account(word: str) -> bool:
    try:
        return bool(pwd.getpwnam(word))
    except KeyError:
        return False


def _is_program(word: str) -> bool:
    return bool(_PROGRAMS.fullmatch(word) or re.match(r"/.*bin/|/.*\.sh$", word[:500]))


def split_input(rest: str) -> tuple[str, str | None]:
    """Splits a line's command from its standard input, which is None if there is none.

    Cron ends the command at the first % that is not escaped. The rest is the input, where each % ends a line.
    """
    command: list[str] = []
    for match in re.finditer(r"\\.|%|[^\\%]+|\\", rest):
        token = match[0]
        if token == "%":
            return "".join(command), _standard_input(rest[match.end() :])
        command.append(_ESCAPES.get(token, token))
    return "".join(command), None


def _standard_input(written: str) -> str:
    replacements = {"%": "\n", "\\%": "%"}
    stdin = re.sub(r"\\.|%", lambda match: replacements.get(match[0], match[0]), written)
    if stdin and not stdin.endswith("\n"):
        stdin += "\n"
    return stdin
