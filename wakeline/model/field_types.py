"""The value types that a job's fields use, each with its limits and the forms that users may write it in."""

import hashlib
import re
from typing import Annotated, Literal

from pydantic import AfterValidator, BeforeValidator, Field, StrictBool

from wakeline.common.durations import format_duration, parse_duration
from wakeline.common.errors import BadInput, quoted
from wakeline.common.fields import NotBool, Size, Split, Text, Word
from wakeline.model.budgets import Budget

# Linux takes no single argument or variable over 128 KiB.
MAX_TEXT_BYTES = 100_000
YEAR = 366 * 86400
_JOB_ID = r"[A-Za-z0-9_][A-Za-z0-9._-]{0,63}"
# `network` may be written as a switch.
_NETWORK_OF_SWITCH = {
    "true": "bridge",
    "on": "bridge",
    "yes": "bridge",
    "false": "none",
    "off": "none",
    "no": "none",
}


def _matching(pattern: str, what: str, fix: str) -> AfterValidator:
    compiled = re.compile(pattern)

    def check(value: str) -> str:
        if not compiled.fullmatch(value):
            raise BadInput(f"{quoted(value)} is not {what}", fix)
        return value

    return AfterValidator(check)


def _bounded(value: str) -> str:
    if len(value.encode()) > MAX_TEXT_BYTES:
        raise BadInput(f"it is over {MAX_TEXT_BYTES:,} bytes long", "Move it into a script or a file.")
    return value


def _variable(name: str) -> str:
    if name.startswith("WAKELINE_"):
        raise BadInput(f"{name} belongs to Wakeline", "Choose a name that does not start with WAKELINE_.")
    return name


def _budget(value: object) -> object:
    """An amount alone is the limit of one run: in dollars if it starts with $, else in tokens."""
    if not isinstance(value, str | int):
        return value
    if str(value).strip().startswith("$"):
        return {"run_cost": value}
    return {"run_tokens": value}


def _variable_value(value: object) -> object:
    """YAML reads `DEBUG: true` as a boolean and `DEBUG:` as null, but a variable's value is text."""
    if isinstance(value, bool):
        return str(value).lower()
    if value is None:
        return ""
    return value


def _stripped(value: object) -> object:
    if isinstance(value, str):
        return value.strip()
    return value


def _network(value: object) -> object:
    word = str(value).strip().lower()
    if word in ("bridge", "none", "host"):
        return word
    return _NETWORK_OF_SWITCH.get(word, value)


def _dedup(value: object) -> str:
    word = str(value).strip().lower()
    if word in ("off", "false", "no", "0"):
        return "off"
    if word == "change":
        return word
    try:
        seconds = parse_duration(value)
    except BadInput:
        seconds = 0
    if not 1 <= seconds <= YEAR:
        raise BadInput(f"{quoted(value)} is not a rule", "Use off, change, or a window from 1s to 366d.")
    if word[-1].isalpha():  # it has its unit
        return word
    return format_duration(seconds)


def _approval(value: object) -> object:
    """`approval` is a switch, or else the text of the question."""
    word = str(value).strip().lower()
    if word in ("true", "on", "yes", "1"):
        return True
    if word in ("false", "off", "no", "0"):
        return False
    if not word:
        raise BadInput("it is empty", "Write true, false or the text of the question.")
    return value


def _enough_memory(size: int) -> int:
    if size < 6 * 2**20:  # the least that the engine takes
        raise BadInput(f"{size:,} bytes is too little", "Give 6m or more, with a unit, such as 512m.")
    return size


def id_from(name: str) -> str:
    """The name if it can be a job's id. Otherwise a likeness of it, with a hash that keeps two such names apart."""
    if re.fullmatch(_JOB_ID, name):
        return name
    likeness = re.sub(r"[^A-Za-z0-9._]+", "-", name).strip(".-")[:55] or "job"
    return f"{likeness}-{hashlib.sha256(name.encode()).hexdigest()[:8]}"


RuntimeName = Annotated[Literal["container", "host"], Word]
Memory = Annotated[Size, Field(le=2**44), AfterValidator(_enough_memory)]
Cpus = Annotated[float, NotBool, Field(ge=0.01, le=1024)]


JobId = Annotated[
    str,
    _matching(
        _JOB_ID,
        "an id",
        "Use up to 64 letters, digits, dots, dashes and underscores, and put free text in `name`.",
    ),
]
QueueName = Annotated[
    str, Word, _matching(r"[a-z0-9][a-z0-9_-]{0,63}", "a queue", "Use up to 64 letters, digits, - and _.")
]
LockName = Annotated[
    str, Word, _matching(r"[a-z0-9][a-z0-9._-]{0,63}", "a lock", "Use up to 64 letters, digits, ., - and _.")
]
Tag = Annotated[
    str, Word, _matching(r"\w[\w.:/-]{0,63}", "a tag", "Use up to 64 letters, digits and the signs . : / - _")
]
Tags = Annotated[
    tuple[Tag, ...], Split, Field(max_length=32), AfterValidator(lambda tags: tuple(dict.fromkeys(tags)))
]
Name = Annotated[
    str, _matching(r"[^\x00-\x1f\x7f-\x9f]{1,200}", "a name", "Use one line of 1 to 200 characters.")
]
Variable = Annotated[
    str,
    _matching(r"[A-Za-z_][A-Za-z0-9_]{0,255}", "a variable's name", "Use letters, digits and underscores."),
    AfterValidator(_variable),
]
Long = Annotated[Text, AfterValidator(_bounded)]
Short = Annotated[Text, Field(min_length=1, max_length=4096)]
Count = Annotated[int, NotBool, Field(ge=1, le=10**9)]
Value = Annotated[Long, BeforeValidator(_variable_value)]
# A session's id is sent in an HTTP header, so it is printable ASCII.
Session = Annotated[
    str,
    BeforeValidator(_stripped),
    _matching(r"[!-~]{1,256}", "a conversation's id", "Use Hermes's session id, or OpenClaw's session key."),
]
Image = Annotated[str, _matching(r"\w[\w.:/@-]{0,254}", "an image", "Write it like debian:12.")]
ContainerName = Annotated[
    str,
    BeforeValidator(_stripped),
    _matching(
        r"\w[\w.-]{0,254}(/\w[\w.-]{0,254})?", "a container", "Give its name, or a compose project/service."
    ),
]
UserName = Annotated[
    Text, _matching(r"\w[\w.-]{0,63}(:\w[\w.-]{0,63})?", "a user", "Write it like postgres or 999:999.")
]
Network = Annotated[
    str,
    BeforeValidator(_network),
    _matching(r"\w[\w.-]{0,127}", "a network", "Use bridge, none, host or a Docker network's name."),
]
JobBudget = Annotated[Budget, BeforeValidator(_budget)]
Dedup = Annotated[str, BeforeValidator(_dedup)]
Approval = Annotated[Short | StrictBool, BeforeValidator(_approval)]
