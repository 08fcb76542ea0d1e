"""Reports of a repair or a failure when the private Redis starts. They are kept in files, since Redis may be down."""

import json
from contextlib import suppress
from pathlib import Path

from wakeline.common.errors import StoreUnavailable
from wakeline.config.home import Home, write_private

# This folder is inside Redis's own. It holds the bytes that each repair cut off, and a note of the repair until the
# owner has been told.
REPAIRS_FOLDER = "repairs"
UNTOLD_SUFFIX = ".untold"
# This file lies beside Redis's socket, which is the one place that every client knows.
_FAILURE_FILE = "start-failure.json"


class RedisCannotStart(StoreUnavailable):
    """Redis is down for a known cause, and stays down until its owner mends that."""


class UnreadableData(RedisCannotStart):
    """Redis cannot load its files. `wakeline restore` may put them aside."""


def redis_folder(home: Home) -> Path:
    return home.state / "redis"


def untold_repairs(home: Home) -> list[Path]:
    """The notes of the repairs that the owner has not been told of yet."""
    return sorted((redis_folder(home) / REPAIRS_FOLDER).glob(f"*{UNTOLD_SUFFIX}"))


def record_start_failure(socket: Path, failure: RedisCannotStart) -> None:
    # This fails on a full disk, but clients can see a full disk for themselves.
    with suppress(OSError):
        write_private(socket.with_name(_FAILURE_FILE), json.dumps([failure.cause, failure.fix]))


def clear_start_failure(socket: Path) -> None:
    socket.with_name(_FAILURE_FILE).unlink(missing_ok=True)


def last_start_failure(socket: Path) -> RedisCannotStart | None:
    try:
        cause, fix = json.loads(socket.with_name(_FAILURE_FILE).read_bytes())
    except (OSError, ValueError):
        return None
    return RedisCannotStart(cause, fix)
