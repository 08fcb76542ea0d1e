"""Moves a run's attachments into a container before each command, and out again after it.

A warm container's mounts cannot change, so each container has one folder for attachments, which the runs take turns at.
"""

import os
from contextlib import suppress
from pathlib import Path


def make_folder(container_folder: Path) -> Path:
    folder = container_folder / "attachments"
    folder.mkdir()
    folder.chmod(0o777)  # the container's user need not be ours, and the folders above keep others out
    return folder


def move_in(run_folder: Path | None, folder: Path) -> None:
    if run_folder:
        with suppress(FileNotFoundError):  # the run has attached nothing so far
            for name in os.listdir(run_folder):
                os.rename(run_folder / name, folder / name)


def move_out(folder: Path, run_folder: Path | None) -> bool:
    """Returns whether the container's folder is empty afterwards, so that another run may have it."""
    try:
        names = os.listdir(folder)
        if not names or run_folder is None:
            return not names
        run_folder.mkdir(parents=True, exist_ok=True)
    except OSError:
        return False
    is_empty = True
    for name in names:
        try:
            os.rename(folder / name, run_folder / name)
        except OSError:
            # Only its owner can move a folder. An empty one takes its place, so that the run reports it.
            is_empty = False
            with suppress(OSError):
                (run_folder / name).mkdir()
    return is_empty
