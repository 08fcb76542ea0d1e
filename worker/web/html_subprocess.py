"""Parses HTML in a process, which unlike a thread can be stopped: some malformed pages take hours."""

import asyncio
import json
import os
import signal
import sys
from collections.abc import Callable
from contextlib import suppress

from wakeline.common.errors import WakelineError

_MAX_LIFE = 60


async def converted(program: str, arguments: list[str | None], url: str) -> str:
    """What the Python file `program` answers. It must call `serve`."""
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
    signal.alarm(_MAX_LIFE)  # in case the worker is killed
    sys.stdout.buffer.write(convert(*json.load(sys.stdin)).encode(errors="replace"))
