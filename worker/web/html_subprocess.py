"""Parses HTML in a subprocess. Some malformed pages take hours, and a process, unlike a thread, can be stopped."""

import asyncio
import json
import os
import signal
import sys
from collections.abc import Callable
from contextlib import suppress

from wakeline.common.errors import WakelineError

_MAX_SECONDS = 60


async def convert_in_subprocess(program: str, arguments: list[str | None], url: str) -> str:
    """Runs the Python file `program`, which must call `serve`, and returns its text. `url` is for the error."""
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
    if process.returncode:
        raise WakelineError(f"The HTML of {url} could not be turned into text.")
    return output.decode(errors="replace")


def serve(convert: Callable[..., str]) -> None:
    """The subprocess's side: calls `convert` with the arguments on stdin, and prints its text."""
    signal.alarm(_MAX_SECONDS)  # ends this process even if the worker has been killed
    sys.stdout.buffer.write(convert(*json.load(sys.stdin)).encode(errors="replace"))
