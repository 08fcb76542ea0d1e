"""Writes and checks one backup: `python -m beat.backup_process FILE WITH_WORKSPACES`.

It is a process of its own, so that a large store neither delays the beat's ticks nor stays in its memory.
"""

import signal
import sys
from pathlib import Path

from wakeline.common.errors import WakelineError
from wakeline.config.home import Home
from wakeline.operations.backups import back_up
from wakeline.store.archive import read_archive


def main(path: Path, workspaces: bool) -> None:
    signal.signal(signal.SIGTERM, lambda *_: sys.exit("it was stopped."))  # so that the draft is removed
    try:
        back_up(Home(), path, workspaces=workspaces)
        read_archive(path)
    except WakelineError as error:
        sys.exit(str(error))
    except OSError as error:
        sys.exit(
            f"{error.filename or path.parent}: {error.strerror or error}. Check the disk and the rights."
        )


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2] == "True")
