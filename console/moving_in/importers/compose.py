"""Moving in with the compose stack's command, which sees a container's programs and not the machine's."""

from collections.abc import Iterable
from pathlib import Path

from wakeline.common.containment import check_shared, contained
from wakeline.common.errors import BadInput, NotSetUp
from wakeline.operations.imports import Applied, ImportProblem

_NO_HOST = (
    "The compose stack's worker cannot run jobs on the host, so their runs fail until a native worker takes "
    "their queue, as docs/deploy.md shows."
)
_UNSEEN = (
    "This command is in a container too, and has not seen the machine's PATH, programs, system services or "
    "other folders. The native `wakeline` does, so it is the better one to move in with."
)


def check_visible(path: Path) -> None:
    """Else /etc/crontab would be the container's."""
    try:
        check_shared(path, "file")
    except NotSetUp:
        raise BadInput(
            f"{path} is not shared with Wakeline's containers",
            f"Give it as standard input: `wakeline cron import - < {path}`.",
        ) from None


def host_warnings(where: str, applied: Iterable[Applied], *, reading: bool = True) -> list[ImportProblem]:
    if not contained() or not any(each.stored.job.runtime == "host" for each in applied):
        return []
    return [ImportProblem(where, f"{_NO_HOST} {_UNSEEN}" if reading else _NO_HOST, "warning")]
