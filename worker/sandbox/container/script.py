"""Writes the shell code for a container: loop.sh or exec.sh with its numbers, and each command as one line."""

import os
import re
from functools import cache
from importlib.resources import files

from worker.sandbox import causes
from worker.sandbox.command import GRACE, LINGER, Command

_TICK = 0.02
_MAX_STRING = 2**17  # Linux's limit for one argument or variable
_MAX_TOTAL = 2**21 - 2**14  # and for all of them, less room for the image's variables
_PLAIN_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")
# Names that some shell refuses, rewrites or acts on, and those of the loop itself.
_SHELL_NAME = re.compile(
    r"wl_.*|BASH.*|_|E?UID|PPID|GROUPS|SHELLOPTS|SHLVL|OPTIND|S?RANDOM|SECONDS|LINENO|EPOCH.*|HIST.*"
    r"|FUNCNAME|PIPESTATUS|DIRSTACK|PS[0-4]"
)


@cache
def shell_script(path: str) -> str:
    """The script at this path in worker/sandbox, with the functions that a command's line needs in front."""
    text = "".join(files("worker.sandbox").joinpath(part).read_text() for part in ("program_check.sh", path))
    numbers = {
        "TICK": _TICK,
        "GRACE": GRACE,
        "GRACE_TICKS": round(GRACE / _TICK),
        "LINGER_TICKS": round(LINGER / _TICK),
    }
    return re.sub(r"@([A-Z_]+)@", lambda name: str(numbers[name[1]]), text)


def check_length(command: Command) -> None:
    """Raises if the command is too long to start. The container's shell could not tell us that this was why."""
    strings = (*command.argv, *(f"{name}={value}" for name, value in command.env.items()))
    lengths = [len(os.fsencode(text)) + 1 for text in strings]
    if max(lengths) > _MAX_STRING or sum(lengths) + 8 * len(lengths) > _MAX_TOTAL:
        raise causes.too_long()


def command_line(command: Command) -> bytes:
    """The line that makes either script set the command's variables and run it."""
    steps = []
    # `env` sets only the variables that the shell cannot, because its arguments show for a moment in `ps`.
    set_by_env = []
    for name, value in command.env.items():
        assignment = quote(f"{name}={value}")
        if _PLAIN_NAME.fullmatch(name) and not _SHELL_NAME.fullmatch(name):
            steps.append(f"export {assignment}")
        else:
            set_by_env.append(assignment)
    argv = [quote(argument) for argument in command.argv]
    steps.append(f"wl_check {argv[0]}")
    if set_by_env:
        argv = ['"$wl_env"', "--", *set_by_env, *argv]
    steps.append(" ".join(["exec", *argv]))
    return os.fsencode("; ".join(steps) + "\n")


def quote(text: str) -> str:
    """Quotes for the shell. Unlike `shlex.quote`, it keeps a text with newlines on one line."""
    return "'" + text.replace("'", "'\\''").replace("\n", "'\"$wl_newline\"'") + "'"
