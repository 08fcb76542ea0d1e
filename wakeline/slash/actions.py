"""Runs one action of a slash command, such as `/pulse pause`, once it is sure that every word has a use.

Each action declares what it takes. Any other word or flag is refused here, before the action has changed anything.
"""

import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from enum import Enum, auto

from wakeline.common.errors import BadInput, NotFound, quoted, suggestion
from wakeline.model.jobs import Job, StoredJob
from wakeline.slash.request import Request

# The flags of a command that makes a job.
LIFETIME_FLAGS = ("until", "max-fires")
# How many words may follow a job's name, which can have spaces too.
_MAX_WORDS_AFTER_NAME = 8
_IN_QUOTES = re.compile(r"""(?<!\w)(?:["“][^"”]*["”]|['‘][^'’]*['’]|`[^`]*`)""")
_FLAG = re.compile(r"(?<!\S)(--|[—–])([a-z][a-z_-]{0,40})", re.IGNORECASE)


class Takes(Enum):
    """What an action does with the words that are left after its flags and its job's name."""

    NOTHING = auto()
    VALUE = auto()  # it reads all of them as one value, such as a time, and fails if they are none
    TEXT = auto()  # they are a schedule and a free text


@dataclass(frozen=True)
class Action:
    usage: str  # how it is written, without the slash
    run: Callable[[Request], str]
    takes: Takes = Takes.NOTHING
    flags: tuple[str, ...] = ()

    def __call__(self, request: Request) -> str:
        request = _with_flags_read(request, self.usage, self.flags)
        notes = _check_rest(request, self.takes)
        return "\n".join([self.run(request), *notes])


@dataclass(frozen=True)
class JobAction:
    """An action whose first words name a job. `find` looks a name up, and raises NotFound if there is no such job."""

    usage: str
    find: Callable[[Request, str], StoredJob]
    run: Callable[[Request, StoredJob], str]
    takes: Takes = Takes.NOTHING
    flags: tuple[str, ...] = ()

    def __call__(self, request: Request) -> str:
        stored, request = self._named_job(_with_flags_read(request, self.usage, self.flags))
        _check_rest(request, self.takes)
        return self.run(request, stored)

    def _named_job(self, request: Request) -> tuple[StoredJob, Request]:
        """The job that the longest start of the text names, and the request without that name."""
        ends = [word.end() for word in re.finditer(r"\S+", request.text)]
        for end in reversed(ends[-_MAX_WORDS_AFTER_NAME - 1 :]):
            with suppress(NotFound):
                stored = self.find(request, request.text[:end])
                return stored, replace(request, text=request.text[end:].strip())
        return self.find(request, request.text), replace(request, text="")  # for its error


def run_action(
    request: Request, actions: Mapping[str, Callable[[Request], str]], default: str, help: str
) -> str:
    """Runs the action that the next word names, or `default` if there is no word."""
    word, rest = request.next_word()
    action = actions.get(word or default)
    if action is None:
        hint = suggestion(word, actions) or f"{quoted(word)} is none of these:"
        return f"{hint}\n{help}"
    return action(rest)


def _with_flags_read(request: Request, usage: str, names: tuple[str, ...]) -> Request:
    flags = {}
    for name in names:
        value, request = request.flag(name)
        if value == "" or request.text.lower().endswith(f"--{name}"):
            raise BadInput(f"'--{name}' has no value", "Give it one, or leave it out.")
        if value is not None:
            flags[name] = value
    return replace(request, usage=usage, flags=flags)


def _check_rest(request: Request, takes: Takes) -> list[str]:
    """Raises if a word of the request has no use. Returns a note for each unknown flag that stays in a free text."""
    if request.text and takes is Takes.NOTHING:
        raise request.unused(request.text)
    notes = []
    for dashes, name in dict.fromkeys(_FLAG.findall(_IN_QUOTES.sub(" ", request.text))):
        if takes is not Takes.TEXT:
            raise request.unused(f"{dashes}{name}")
        if _looks_like_ours(name.lower()):
            error = request.unused(f"{dashes}{name}")
            raise BadInput(error.cause, f"If it belongs to the text, put it in quotes. {error.fix}")
        if dashes == "--":  # a long dash is more likely to be punctuation
            notes.append(f"--{name} is no option here, so it is part of the text.")
    return notes


def _looks_like_ours(flag: str) -> bool:
    """Whether it is a job's flag on the command line, or nearly one of a chat's. The `--force` of `git push` is not."""
    return flag.replace("-", "_") in Job.model_fields or bool(suggestion(flag, LIFETIME_FLAGS))
