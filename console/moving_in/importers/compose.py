"""Checks and warnings for an import that runs in the compose stack, where it sees only a container's files."""

from collections.abc import Iterable
from pathlib import Path

from wakeline.common.containment import check_shared, contained
from wakeline.common.errors import BadInput, NotSetUp
from wakeline.operations.imports import Applied, ImportProblem

_NO_HOST = (
    "The compose stack's worker cannot run jobs on the host, so their runs fail until a native worker takes "
    "their queue, as docs/deploy.md shows."
)
_MACHINE_NOT_SEEN = (
    "This command runs in a container too, and has not seen the machine's PATH, programs, system services or "
    "other folders. The native `wakeline` does, so it is the better one to move in with."
)


def check_visible(path: Path) -> None:
    """Refuses a path that is not shared with the container. The container's /etc/crontab is not the machine's."""
    try:
        check_shared(path, "file")
    except NotSetUp:
        raise BadInput(
            f"{path} is not shared with Wakeline's containers",
            f"Give it as standard input: `wakeline cron import - < {path}`.",
        ) from None


def host_warnings(where: str, applied: Iterable[Applied], *, reading: bool = True) -> list[ImportProblem]:
    """A warning if jobs need the host and this is the compose stack.

    `reading` says that the jobs were read from another program, for which the machine's own files matter.
    """
    if not contained() or not any(each.stored.job.runtime == "host" for each in applied):
        return []
    message = _NO_HOST
    if reading:
        message += f" {_MACHINE_NOT_SEEN}"
    return [ImportProblem(where, message, "warning")]
