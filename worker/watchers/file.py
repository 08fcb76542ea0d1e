"""The check of a file watcher: whether a file or folder has changed, or a log has gained lines that match."""

import os
import stat
import time
from contextlib import ExitStack
from functools import partial
from io import BufferedReader
from pathlib import Path

from wakeline.access.watch_access import allowed_path, check_readable, unreadable, written_path
from wakeline.common.patterns import pattern
from wakeline.store.watchers import Change
from worker.watchers.check import CheckContext, Observation
from worker.watchers.contents import Contents, Seen, of_file, of_folder
from worker.watchers.excerpt import excerpt
from worker.watchers.file_sight import sight_of
from worker.watchers.log import LogFollower
from worker.watchers.safe_open import opened

_SECOND = 10**9
_MISSING = Contents(kind="missing")


class FileCheck:
    def __init__(self, context: CheckContext) -> None:
        self._context = context
        self._written = written_path(context.job, context.watch, context.profile)
        self._name = str(self._written)
        self._allowed = partial(allowed_path, job=context.job, profile=context.profile)
        self._stamp: tuple[int, ...] | None = None

    def look(self, baseline: str | None) -> Observation | None:
        stamp = _stamp(self._name)
        if stamp is not None and stamp == self._stamp:
            return None
        path = self._allowed(self._written)
        check_readable(path)
        old = None
        if baseline is not None:
            old = Contents.model_validate_json(baseline)
        sight = None
        try:
            with ExitStack() as stack:
                new, change = self._read(path, old, stack)
            if self._context.by_hand:
                sight = sight_of(path, self._context.watch.matching)
        except OSError as error:
            raise unreadable(path, error) from None
        # These two can change while the path's stamp stays the same, so they are read at every check.
        is_kernel_file = path.is_relative_to("/proc") or path.is_relative_to("/sys")
        is_renamed_log = new.kind == "missing" and new.cursor is not None
        self._stamp = None if is_kernel_file or is_renamed_log else stamp
        return Observation(new.model_dump_json(exclude_none=True), change, sight=sight)

    def _read(self, path: Path, old: Contents | None, stack: ExitStack) -> tuple[Contents, Change | None]:
        name = self._context.watch.subject
        matching = self._context.watch.matching
        mask = self._context.mask()
        try:
            descriptor = stack.enter_context(opened(path))
        except FileNotFoundError:
            if matching:
                return self._read_log(path, None, old, matching)
            seen: Seen = _MISSING, [f"{name} was removed."]
        else:
            if stat.S_ISDIR(os.fstat(descriptor).st_mode):
                seen = of_folder(descriptor, old or _MISSING, name, matching, mask)
            else:
                file = stack.enter_context(os.fdopen(descriptor, "rb", closefd=False))
                if matching:
                    return self._read_log(path, file, old, matching)
                seen = of_file(
                    file, old or _MISSING, name, mask, unordered=bool(self._context.watch.unordered)
                )
        new, lines = seen
        if old is None:
            return new, None
        if new.is_same_as(old):
            return old, None
        return new, excerpt(lines, mask)

    def _read_log(
        self, path: Path, file: BufferedReader | None, old: Contents | None, matching: str
    ) -> tuple[Contents, Change | None]:
        """With `matching`, a file is followed as a log. The first check skips what it already holds."""
        log = LogFollower(path, old.cursor if old else None, self._allowed)
        change = None
        if old:
            change = excerpt(filter(pattern(matching).finds, log.new_lines(file)), self._context.mask())
        elif file:
            log.skip(file)
        return Contents(kind="file" if file else "missing", cursor=log.cursor), change


def _stamp(path: str) -> tuple[int, ...] | None:
    """A value from `stat` that stays the same while the file does. None if the file has to be read to know."""
    try:
        found = os.stat(path)
    except FileNotFoundError:
        return ()
    except OSError:
        return None
    # A second write within one step of the file system's clock would leave the same times. So the stamp of a
    # file that has just changed is not trusted.
    has_coarse_clock = found.st_ctime_ns % _SECOND == 0
    step = 2 * _SECOND if has_coarse_clock else _SECOND // 20
    if abs(time.time_ns() - found.st_ctime_ns) < step:
        return None
    return (found.st_dev, found.st_ino, found.st_size, found.st_mtime_ns, found.st_ctime_ns)
