"""Lists the records that may not have reached the disk yet, so that they can be written again after a power cut.

To flush each record would cost several times as much as to write it. So a batch of records flushes only this list,
and the records themselves are flushed together, later. All bridges of a home share the list.
"""

import logging
import os
import re
import secrets
from contextlib import suppress
from threading import Lock

from wakeline.common.disk import flush, flush_disk
from wakeline.config.home import Home

log = logging.getLogger(__name__)

# A power cut can tear the last entry, so each stands between line ends of its own.
_ENTRY = re.compile(r"^([\w-]+)/(\w+)\n", re.MULTILINE)


class UnflushedRecords:
    def __init__(self, home: Home) -> None:
        self._home = home
        self._folder = home.state / "unflushed-records"
        self._open_list = self._folder / "open"
        self._lock = Lock()
        self._unsaved: list[str] = []

    def add(self, profile: str, run_id: str) -> None:
        """Call it after the record is written."""
        with self._lock:
            self._unsaved.append(f"\n{profile}/{run_id}\n")

    def save(self) -> None:
        """Puts the added entries on the disk. It does not raise, since messages must go out on a full disk too."""
        with self._lock:
            if not self._unsaved:
                return
            try:
                self._append("".join(self._unsaved))
            except OSError as error:
                log.warning("A power cut now could leave the newest records empty: %s", error)
            self._unsaved.clear()

    def _append(self, entries: str) -> None:
        self._folder.mkdir(exist_ok=True)
        with self._open_list.open("ab") as file:
            is_new = file.tell() == 0
            file.write(entries.encode())
            file.flush()
            os.fsync(file.fileno())
        if is_new:
            flush(self._folder)

    def listed(self) -> list[tuple[str, str]]:
        """The profile and run id of each entry."""
        entries: list[tuple[str, str]] = []
        for path in self._folder.glob("*"):
            with suppress(FileNotFoundError):  # another bridge has flushed its records
                entries += _ENTRY.findall(path.read_text(errors="replace"))
        return entries

    def flush(self) -> None:
        """Flushes the listed records, and empties the list. Records that are written meanwhile start a new one."""
        with suppress(FileNotFoundError):
            self._open_list.rename(self._folder / f"closed-{secrets.token_hex(4)}")
        closed_lists = list(self._folder.glob("closed-*"))
        if not closed_lists:
            return
        folders = [profile.records for profile in self._home.profiles() if profile.records.is_dir()]
        for folder in {folder.stat().st_dev: folder for folder in folders}.values():
            flush_disk(folder)
        for path in closed_lists:
            path.unlink(missing_ok=True)
