"""The files of a run: what is recorded of each, and how it gets its name and its media type."""

import mimetypes
import os
from typing import Literal

from pydantic import BaseModel, ConfigDict

from wakeline.common.printable import printable

# A job attached the file, a person sent it with the message that the run answers, it started the run, or it is its log.
# A run does not list its `output` file: see wakeline/runtime/output_files.py.
FileRole = Literal["attached", "received", "payload", "log", "output"]
# Less output than this makes no log, and stays in Redis.
MIN_FILED_BYTES = 4096
# A note on a run that starts like this tells of a file that was left out. The run's message repeats it.
NOT_ATTACHED = "Not attached: "
UNKNOWN_TYPE = "application/octet-stream"
# Every chat and browser shows these. SVG is not among them, because it can hold scripts.
IMAGE_TYPES = ("image/png", "image/jpeg", "image/gif", "image/webp")
# Python 3.11 knows these endings only on a machine that has /etc/mime.types.
_MORE_TYPES = {
    ".webp": "image/webp",
    ".ogg": "audio/ogg",
    ".oga": "audio/ogg",
    ".opus": "audio/ogg",
    ".m4a": "audio/mp4",
    ".flac": "audio/flac",
    ".md": "text/markdown",
    ".log": "text/plain",
}
_MAX_NAME_BYTES = 180
_MAX_ENDING = 12


class RunFile(BaseModel):
    """One file of a run. Its bytes are in the home: see wakeline/runtime/run_files.py."""

    model_config = ConfigDict(defer_build=True, frozen=True)

    name: str  # unique among the run's files
    type: str  # its media type
    size: int
    sha256: str
    role: FileRole = "attached"

    @property
    def summary(self) -> str:
        return f"{self.name} ({shown_size(self.size)})"

    @property
    def version(self) -> str:
        """Tells it from another attempt's file of the same name."""
        return self.sha256[:12]


class RunLog(RunFile):
    """The whole output of one claim of a run. Its size and its hash change while it grows."""

    type: str = "application/gzip"
    role: FileRole = "log"
    key: str  # random
    attempt: int
    started_at: (
        int  # that of the claim, in milliseconds. A run that waits and goes on has several in one attempt.
    )
    fault: str | None = None  # why it could not be written to its end
    cut: str | None = None  # a note on what `retention.log` has left out

    @property
    def version(self) -> str:
        return self.key

    @property
    def note(self) -> str | None:
        if self.fault:
            return f"The log stops early: {self.fault}."
        return self.cut


def role_of(stored_name: str) -> str:
    """The role in the name under which the home keeps a file: see wakeline/runtime/file_folder.py."""
    _, _, rest = stored_name.partition("-")
    role, _, _ = rest.partition("-")
    return role


def shown_size(size: float) -> str:
    """A number of bytes in a few characters, such as `1.5 MB`."""
    if size < 1024:
        return f"{size:.0f} B"
    for unit in ("KB", "MB", "GB"):
        size /= 1024
        if size < 1024 or unit == "GB":
            break
    return f"{size:.1f}".removesuffix(".0") + f" {unit}"


def media_type(name: str) -> str:
    """The media type that the name's ending stands for."""
    _, ending = os.path.splitext(name.lower())
    guessed, _ = mimetypes.guess_type(f"file{ending}")
    return _MORE_TYPES.get(ending) or guessed or UNKNOWN_TYPE


def safe_name(name: str) -> str:
    """A name that is one printable line, has no folder in it, and fits every file system. Its ending is kept."""
    name = name.encode(errors="replace").decode().replace("/", "_").replace("\\", "_")
    stem, ending = os.path.splitext(" ".join(printable(name).split()))
    if len(ending) > _MAX_ENDING:
        stem, ending = stem + ending, ""
    stem = stem.encode()[: _MAX_NAME_BYTES - len(ending.encode())].decode(errors="ignore")
    if not stem.strip("."):
        stem = "file"
    return stem + ending


def unused_name(name: str, taken: set[str]) -> str:
    """The name itself, or one like `chart (2).png` if it is taken."""
    stem, ending = os.path.splitext(name)
    number = 1
    while name in taken:
        number += 1
        name = f"{stem} ({number}){ending}"
    return name
