"""Hands a file to Apprise, and tells afterwards whether the service has read it.

A service that takes files may take only pictures, or only with some settings. Apprise then leaves the file out, and
still reports a success.
"""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from tempfile import NamedTemporaryFile

from apprise.attachment.file import AttachFile

from gateway_bridge.platform import OutgoingFile


class WatchedAttachment(AttachFile):
    """Every way of reading an attachment asks for its `path`. So would `bool` and `len`, had we not replaced them."""

    was_read = False

    def __init__(self, path: str, file: OutgoingFile) -> None:
        super().__init__(path, name=file.name, mimetype=file.type)  # type: ignore[no-untyped-call]
        self._copy, self._size = path, file.size

    @property
    def path(self) -> str:
        self.was_read = True
        return self._copy

    def __bool__(self) -> bool:
        return True

    def __len__(self) -> int:
        return self._size


@contextmanager
def attachment_of(file: OutgoingFile) -> Iterator[WatchedAttachment]:
    """It is a copy on the disk, because some services open an attachment by its path."""
    with file.open() as source, NamedTemporaryFile(prefix="wakeline-") as copy:
        shutil.copyfileobj(source, copy)
        copy.flush()
        yield WatchedAttachment(copy.name, file)
