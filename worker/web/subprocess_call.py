"""Calls a parser in a subprocess. Some malformed files take hours, and a process, unlike a thread, can be stopped."""

import asyncio
import json
import os
import signal
import sys
from collections.abc import Callable
from contextlib import suppress

from wakeline.common.errors import WakelineError

_MAX_SECONDS = 60
_EXIT_WITH_CAUSE = 3


async def call_in_subprocess(program: str, arguments: list[str | None], failure: str) -> str:
    """Runs the Python file `program`, which must call `serve`, and returns its text.

    `failure` is how the error begins if there is no text, such as "report.pdf could not be read".
    """
    process = await asyncio.create_subprocess_exec(
        *(sys.executable, "-P", program),
        stdin=asyncio.subprocess.PIPE,
        stdout=asyncio.subprocess.PIPE,
        stderr=asyncio.subprocess.DEVNULL,
        env=os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))},
    )
    try:
        output, _ = await process.communicate(json.dumps(arguments).encode())
    finally:
        if process.returncode is None:
            with suppress(ProcessLookupError):
                process.kill()
            await process.wait()
    text = output.decode(errors="replace")
    if process.returncode == _EXIT_WITH_CAUSE:
        raise WakelineError(f"{failure}: {text}")
    if process.returncode == -signal.SIGALRM:
        raise WakelineError(f"{failure} within {_MAX_SECONDS} s.")
    if process.returncode:
        raise WakelineError(f"{failure}.")
    return text


def serve(convert: Callable[..., str]) -> None:
    """The subprocess's side: calls `convert` with the arguments on stdin, and prints its text.

    If `convert` raises a WakelineError, the caller's error gives it as the cause.
    """
    signal.alarm(_MAX_SECONDS)  # ends this process even if the worker has been killed
    try:
        text, status = convert(*json.load(sys.stdin)), 0
    except WakelineError as error:
        text, status = str(error), _EXIT_WITH_CAUSE
    sys.stdout.buffer.write(text.encode(errors="replace"))
    sys.exit(status)
