"""Keeps the files that one attempt attaches, within the limits, and notes each that it has to leave out."""

import os
import shutil
import stat
from collections.abc import Callable
from pathlib import Path
from typing import Any, BinaryIO

from wakeline.common.errors import WakelineError
from wakeline.common.masking import Mask
from wakeline.config.file_settings import AttachmentSettings
from wakeline.model.files import NOT_ATTACHED, RunFile, safe_name, shown_size, unused_name
from wakeline.model.runs import Run
from wakeline.runtime.run_files import RunFiles, checksum

# The start of the names under which files from elsewhere in a container are copied into the folder.
COPY_PREFIX = ".wakeline-copy-"
_MAX_NOTES = 5
# Each attempt has a folder of its own, so its files are kept under a path that is the same for all of them.
_IN_FOLDER = "$WAKELINE_ATTACHMENTS/"


def open_regular_file(path: Path) -> BinaryIO:
    """Opens a plain file. A link is not followed, because a container's link would lead to this machine's files."""
    try:
        if path.is_symlink():
            raise WakelineError("it is a link", "Copy the file instead.")
        descriptor = os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
    except OSError as error:
        raise WakelineError(f"it cannot be read: {error.strerror}") from None
    mode = os.fstat(descriptor).st_mode
    if stat.S_ISREG(mode):
        return os.fdopen(descriptor, "rb")
    os.close(descriptor)
    if stat.S_ISDIR(mode):
        raise WakelineError("it is a folder", "Pack it into an archive.")
    raise WakelineError("it is not a plain file")


def _is_same_file(file: RunFile, name: str, size: int, source: BinaryIO) -> bool:
    """Whether a file is attached a second time, as when a `MEDIA:` line names one in the folder."""
    if (file.name, file.size) != (name, size):
        return False
    return checksum(source, file.size) == file.sha256


class Attachments:
    def __init__(
        self,
        run: Run,
        folder: Path,
        limits: AttachmentSettings,
        run_files: RunFiles,
        mask: Mask,
        retry_until_available: Callable[[Callable[[], Any]], Any],
    ) -> None:
        self.folder = folder  # on this machine; the job knows it as $WAKELINE_ATTACHMENTS
        self.limits = limits
        self._run_files = run_files
        self._mask = mask
        self._retry_until_available = retry_until_available
        self._received_names = {file.name for file in run.files if file.role == "received"}
        self.kept: dict[str, RunFile] = {}  # by the path that the job gave
        self._left_out: dict[str, str] = {}  # a note for each such path
        self._collected: dict[
            str, tuple[int, int]
        ] = {}  # the size and time of each name taken from the folder

    @property
    def files(self) -> tuple[RunFile, ...]:
        return tuple(dict.fromkeys(self.kept.values()))

    @property
    def notes(self) -> tuple[str, ...]:
        lines = list(self._left_out.values())[:_MAX_NOTES]
        more = len(self._left_out) - len(lines)
        if more:
            lines.append(f"{more} more.")
        return tuple(NOT_ATTACHED + line for line in lines)

    def has_files(self) -> bool:
        """Whether the job has attached a file so far, or has put one into its folder."""
        return bool(self.kept) or any(self.folder.glob("*"))

    def add(self, path: str, source: BinaryIO) -> RunFile:
        """Keeps a file, in place of an earlier one from the same path. Raises WakelineError if it cannot."""
        name = safe_name(self._mask.text(os.path.basename(path)))
        size = os.fstat(source.fileno()).st_size
        others = {file for known, file in self.kept.items() if known != path}
        file = next((file for file in others if _is_same_file(file, name, size, source)), None)
        if file is None:
            self._check_limits(size, others)
            name = unused_name(name, self._received_names | {other.name for other in others})
            file = self._retry_until_available(lambda: self._run_files.keep(source, size, name))
        self.kept[path] = file
        return file

    def leave_out(self, path: str, error: WakelineError) -> None:
        shown = " ".join(path.encode(errors="replace").decode().split())
        self._left_out[path] = self._mask.text(f"{shown}: {error}".removesuffix(".") + ".")[:600]

    def collect_folder(self) -> None:
        """Keeps what the job's folder holds now, in the order of the names. An agent's run calls it at each step."""
        try:
            names = sorted(name for name in os.listdir(self.folder) if not name.startswith(COPY_PREFIX))
        except (FileNotFoundError, NotADirectoryError):
            names = []
        for name in self._collected.keys() - names:
            del self._collected[name]
            self.kept.pop(_IN_FOLDER + name, None)
            self._left_out.pop(name, None)
        for name in names:
            self._left_out.pop(name, None)
            try:
                self._collect(name)
            except WakelineError as error:
                self._collected[name] = (0, 0)
                self.kept.pop(_IN_FOLDER + name, None)
                self.leave_out(name, error)

    def _collect(self, name: str) -> None:
        with open_regular_file(self.folder / name) as source:
            status = os.fstat(source.fileno())
            stamp = (status.st_size, status.st_mtime_ns)
            if self._collected.get(name) != stamp:
                self.add(_IN_FOLDER + name, source)
                self._collected[name] = stamp

    def close(self) -> None:
        try:
            self.folder.rmdir()  # most runs attach nothing, and this is quicker than removing a tree
        except FileNotFoundError:
            pass
        except OSError:
            shutil.rmtree(self.folder, ignore_errors=True)

    def check_count(self, earlier: int) -> None:
        """Raises if no file may follow so many earlier ones."""
        limit = self.limits.max_files
        if earlier >= limit:
            raise WakelineError(
                f"a run may attach only {limit} files", "Pack them, or raise `attachments.max_files`."
            )

    def _check_limits(self, size: int, others: set[RunFile]) -> None:
        limits = self.limits
        if size == 0:
            raise WakelineError("it is empty")
        self.check_count(len(others))
        if size + sum(file.size for file in others) > limits.max_size:
            raise WakelineError(
                f"a run may attach only {shown_size(limits.max_size)}", "Raise `attachments.max_size`."
            )
