"""The `file` toolset. It reads and writes by shell commands in the job's sandbox, so it sees what they see."""

import os
from pathlib import Path

from pydantic import Field

from wakeline.access.folders import resolved
from wakeline.common.errors import BadInput, WakelineError
from wakeline.common.fields import Fields
from wakeline.model.tools import Tool, typed_tool
from worker.agent.deadline import Deadline
from worker.output import Output
from worker.run_environment import RunEnvironment

# A file is written in pieces. One argument of a command holds 128 KiB, and a character takes up to four bytes.
_PIECE_CHARACTERS = 30_000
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
    cwd = environment.placement.cwd

    def checked_path(text: str, *, write: bool) -> str:
        if environment.placement.runtime == "container":
            return os.path.join(cwd, text)
        # On the host, no container limits what a command can reach, so the path is checked here.
        path = resolved(text, cwd, "path")
        if not _is_allowed_on_host(path, environment, write=write):
            raise BadInput(f"{path} is outside the job's folder", f"Use a path in {cwd}.", field="path")
        return str(path)

    def shell(script: str, path: str, *arguments: object) -> str:
        output = Output(environment.mask)
        argv = ("/bin/sh", "-c", script, "sh", path, *map(str, arguments))
        # The job's variables are left out. Its PATH or ENV would let a run that has no terminal start a program.
        env = {"PATH": os.defpath}
        outcome = environment.run(argv, min(_TIMEOUT, deadline.left()), output.write, "agent", env)
        deadline.left()  # raises if the run is over
        stdout, stderr = output.end()
        if outcome.status != "succeeded":
            raise WakelineError(f"{path}: {outcome.cause or stderr.strip() or outcome.status}")
        return stdout

    def read(given: ReadFile) -> str:
        text = shell(_READ, checked_path(given.path, write=False), given.offset, given.limit)
        if text.count("\n") >= given.limit:
            text += f"[there may be more, from offset {given.offset + given.limit}]"
        return text

    def write(given: WriteFile) -> str:
        path = checked_path(given.path, write=True)
        shell(_APPEND if given.append else _WRITE, path, given.content[:_PIECE_CHARACTERS])
        for start in range(_PIECE_CHARACTERS, len(given.content), _PIECE_CHARACTERS):
            shell(_APPEND, path, given.content[start : start + _PIECE_CHARACTERS])
        return f"Wrote {len(given.content)} characters to {path}."

    return [
        typed_tool("read_file", "file", ReadFile, read, bounded=True),
        typed_tool("write_file", "file", WriteFile, write, bounded=True),
    ]


def _is_allowed_on_host(path: Path, environment: RunEnvironment, *, write: bool) -> bool:
    """The agent may read and write in the job's folder, and also read the profile's skills and scripts."""
    cwd, profile = environment.placement.cwd, environment.profile
    # If the job's folder contains the profile, with its secrets, then Wakeline's home is left out of it.
    is_private = profile.root.is_relative_to(cwd) and path.is_relative_to(profile.home.root)
    if path.is_relative_to(cwd) and not is_private:
        return True
    if write:
        return False
    return path.is_relative_to(profile.skills.resolve()) or path.is_relative_to(profile.scripts.resolve())
