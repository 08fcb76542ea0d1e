"""Asks Wakeline. Each request starts a process, whose other end is console/hermes_requests.py."""

import json
import logging
import os
import select
import subprocess
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

log = logging.getLogger(__name__)
FOLDER = Path(__file__).parent
_ANSWER_SECONDS = 30
_END_SECONDS = 10
_FIX = "Run `wakeline doctor`. If Wakeline has moved, run `wakeline migrate hermes --keep-agent` again."


@cache
def settings() -> dict[str, Any]:
    """What the installer wrote: how to start Wakeline, for which profile, and its tools."""
    return dict(json.loads((FOLDER / "wakeline.json").read_text(encoding="utf-8")))


class Call:
    """One request. Its process lives until `close`, and `answer` has either what was asked for or an `error`."""

    def __init__(self, action: str, **fields: Any) -> None:
        self._process: subprocess.Popen[bytes] | None = None
        try:
            self.answer = self._ask({**settings()["request"], "action": action, **fields})
        except (OSError, ValueError) as error:
            self.answer = {"error": f"Wakeline gave no answer ({error}). {_FIX}"}

    def _ask(self, request: dict[str, Any]) -> dict[str, Any]:
        # Hermes's own variables stay out, since Wakeline would take its keys and home channels for its own.
        env = {name: os.environ[name] for name in ("HOME", "PATH", "LANG", "TMPDIR") if name in os.environ}
        process = self._process = subprocess.Popen(
            settings()["command"], env=env | settings()["env"], stdin=subprocess.PIPE, stdout=subprocess.PIPE
        )
        assert process.stdin and process.stdout
        process.stdin.write(json.dumps(request).encode() + b"\n")
        process.stdin.flush()
        readable, _, _ = select.select([process.stdout], [], [], _ANSWER_SECONDS)
        if not readable:
            raise TimeoutError(f"none in {_ANSWER_SECONDS} s")
        return dict(json.loads(process.stdout.readline()))

    def close(self) -> None:
        if self._process:
            with suppress(subprocess.TimeoutExpired):
                self._process.communicate(timeout=_END_SECONDS)
            self._process.kill()
            self._process.wait()


def ask(action: str, **fields: Any) -> dict[str, Any]:
    call = Call(action, **fields)
    call.close()
    return call.answer
