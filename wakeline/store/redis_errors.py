"""Turns the errors of redis-py into errors that give the user a cause and a fix."""

from pathlib import Path

import redis

from wakeline.common.containment import start_command
from wakeline.common.disk import full_disk
from wakeline.common.errors import StoreUnavailable
from wakeline.config.redis_reports import RedisCannotStart, last_start_failure


def explained(error: redis.RedisError, address: str, socket: str | None, *, invited: bool) -> Exception:
    """Returns the error to raise instead. One that no user can mend, such as a script's, is returned as it is.

    `invited` says that this machine has joined a home with an invitation.
    """
    where = f"Redis at {address}"
    if isinstance(error, redis.AuthenticationError | redis.exceptions.NoPermissionError):
        fix = "Correct it in WAKELINE_REDIS_URL, and start the services again."
        if invited:
            fix = "The invitation was revoked or replaced. Join with a new one, and start the worker again."
        return StoreUnavailable(f"{where} refused the password", fix)
    if isinstance(error, redis.BusyLoadingError):
        return StoreUnavailable(f"{where} is still loading its data", "Try again in a moment.")
    if "CERTIFICATE_VERIFY_FAILED" in str(error):
        fix = "Check the address. If the home was set up anew, join with a new invitation."
        return StoreUnavailable(f"{where} does not have the certificate that this machine trusts", fix)
    if invited and isinstance(error, redis.ConnectionError | redis.TimeoutError):
        fix = "Check that the home is up, its firewall lets the port through, and this machine is still invited."
        return StoreUnavailable(f"{where} does not answer", fix)
    if isinstance(error, redis.ConnectionError | redis.TimeoutError | redis.exceptions.InvalidResponse):
        return _no_answer(where, socket)
    return _refused_write(error, where)


def _no_answer(where: str, socket: str | None) -> Exception:
    if socket:
        # With `appendfsync always`, Redis exits when its disk is full.
        disk = full_disk(Path(socket).parent)
        if disk:
            return RedisCannotStart(f"{where} does not answer", disk)
        failure = last_start_failure(Path(socket))
        if failure:
            return failure
    fix = f"Run `{start_command()}`, or check WAKELINE_REDIS_URL and Redis's own log and disk."
    return StoreUnavailable(f"{where} does not answer", fix)


def _refused_write(error: redis.RedisError, where: str) -> Exception:
    if isinstance(error, redis.exceptions.OutOfMemoryError) or "maxmemory" in str(error):
        return StoreUnavailable(
            f"{where} is full", "Raise its maxmemory, or lower `retention` in config.yaml."
        )
    if "MISCONF" in str(error):
        return StoreUnavailable(f"{where} cannot write to its disk", "Free some space there.")
    if isinstance(error, redis.ReadOnlyError) or str(error).startswith(("BUSY", "DB index")):
        return StoreUnavailable(f"{where} takes no writes ({error})", "Check WAKELINE_REDIS_URL.")
    return error
