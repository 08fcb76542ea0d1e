"""Reading and writing files, through the job's sandbox, so that they see what its commands see."""

import os

from pydantic import Field

from wakeline.access.folders import resolved
from wakeline.common.errors import BadInput, WakelineError
from wakeline.common.fields import Fields
from wakeline.model.tools import Tool, typed_tool
from worker.agent.deadline import Deadline
from worker.output import Output
from worker.run_environment import RunEnvironment

# One argument of a command holds 128 KiB, and a character takes up to four bytes.
_PIECE = 30_000
_TIMEOUT = 60
_READ = '[ -f "$1" ] && [ -r "$1" ] || { echo "no readable file" >&2; exit 1; }; tail -n "+$2" "$1" | head -n "$3"'
_WRITE = 'mkdir -p "${1%/*}/" && printf %s "$2" > "$1"'
_APPEND = 'mkdir -p "${1%/*}/" && printf %s "$2" >> "$1"'


class ReadFile(Fields):
    """Read lines of a text file."""

    path: str
    offset: int = Field(1, ge=1, description="The first line.")
    limit: int = Field(500, ge=1, le=100_000)


class WriteFile(Fields):
    """Write a text file, making its folders."""

    path: str
    content: str = Field(max_length=1_000_000)
    append: bool = False


def file_tools(environment: RunEnvironment, deadline: Deadline) -> list[Tool]:
    cwd, profile = environment.placement.cwd, environment.profile

    def located(text: str, *, write: bool) -> str:
        if environment.placement.runtime == "container":
            return os.path.join(cwd, text)
        # The host has no walls, so these are them.
        path, home = resolved(text, cwd, "path"), profile.home.root
        readable = () if write else (profile.skills.resolve(), profile.scripts.resolve())
        own = path.is_relative_to(cwd) and not (
            path.is_relative_to(home) and _holds_private_data(environment)
        )
        if not own and not any(map(path.is_relative_to, readable)):
            raise BadInput(f"{path} is outside the job's folder", f"Use a path in {cwd}.", field="path")
        return str(path)

    def shell(script: str, path: str, *arguments: object) -> str:
        # Not the job's variables: PATH or ENV would let a run without the terminal start a program.
        output, argv = Output(environment.mask), ("/bin/sh", "-c", script, "sh", path, *map(str, arguments))
        outcome = environment.run(
            argv, min(_TIMEOUT, deadline.left()), output.write, "agent", {"PATH": os.defpath}
        )
        deadline.left()
        stdout, stderr = output.end()
        if outcome.status != "succeeded":
            raise WakelineError(f"{path}: {outcome.cause or stderr.strip() or outcome.status}")
        return stdout

    def read(given: ReadFile) -> str:
        text = shell(_READ, located(given.path, write=False), given.offset, given.limit)
        more = text.count("\n") >= given.limit
        return f"{text}[there may be more, from offset {given.offset + given.limit}]" if more else text

    def write(given: WriteFile) -> str:
        path = located(given.path, write=True)
        for start in range(0, len(given.content) or 1, _PIECE):
            shell(_APPEND if start or given.append else _WRITE, path, given.content[start : start + _PIECE])
        return f"Wrote {len(given.content)} characters to {path}."

    return [
        typed_tool("read_file", "file", ReadFile, read, bounded=True),
        typed_tool("write_file", "file", WriteFile, write, bounded=True),
    ]


def _holds_private_data(environment: RunEnvironment) -> bool:
    return environment.profile.root.is_relative_to(environment.placement.cwd)
