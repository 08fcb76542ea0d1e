"""Says what a file watcher has in view, when it is checked by hand."""

import os
import stat
from io import BufferedReader
from pathlib import Path

from wakeline.common.patterns import pattern
from worker.watchers.cursor import Lines
from worker.watchers.safe_open import opened
from worker.watchers.sight import Sight, counted

_MAX_BYTES = 2**20
_LOG_LINES = 10


def sight_of(path: Path, matching: str | None) -> Sight:
    try:
        with opened(path) as descriptor:
            if stat.S_ISDIR(os.fstat(descriptor).st_mode):
                return _of_folder(descriptor, path, matching)
            with os.fdopen(descriptor, "rb", closefd=False) as file:
                if matching:
                    return _of_log(file, path, matching)
                return _of_file(file, path)
    except FileNotFoundError:
        return Sight(f"{path} does not exist, so the watcher waits for it.")


def _of_folder(descriptor: int, path: Path, matching: str | None) -> Sight:
    names = sorted(os.listdir(descriptor))
    summary = f"The folder {path} holds {counted(len(names), 'name')}."
    if matching:
        names = list(filter(pattern(matching).finds, names))
        summary += f" The pattern matches {len(names):,}."
    return Sight(summary, names)


def _of_file(file: BufferedReader, path: Path) -> Sight:
    start = file.read(_MAX_BYTES)
    size = counted(max(os.fstat(file.fileno()).st_size, len(start)), "byte")
    if b"\0" in start:
        return Sight(f"{path} has {size} of binary data.")
    summary = f"{path} has {size}."
    if len(start) == _MAX_BYTES:
        summary += " These are the lines of its first MiB."
    return Sight(summary, start.decode(errors="replace").splitlines())


def _of_log(file: BufferedReader, path: Path, matching: str) -> Sight:
    size = os.fstat(file.fileno()).st_size
    start = max(0, size - _MAX_BYTES)
    lines = list(Lines(file, start, size, unfinished=False))
    if start:
        del lines[:1]  # it may be only the end of a line
    matches = list(filter(pattern(matching).finds, lines))
    summary = f"The pattern matches {len(matches):,} of the last {counted(len(lines))} of {path}."
    if len(matches) > _LOG_LINES:
        summary += f" These are the last {_LOG_LINES}."
    return Sight(f"{summary} Only lines that are added can fire it.", matches[-_LOG_LINES:])
