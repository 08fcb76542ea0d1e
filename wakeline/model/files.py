"""The files of a run: what is recorded of each, and how it gets its name and its media type."""

import mimetypes
import os
from typing import Literal

from pydantic import BaseModel, ConfigDict

from wakeline.common.printable import printable

# A job attached the file, or a person sent it with the message that the run answers, or it started the run.
FileRole = Literal["attached", "received", "payload"]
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
