"""A small file system of the test's own, to fill."""

import errno
import os
import subprocess
import sys
from contextlib import contextmanager

import pytest


class SmallDisk:
    def __init__(self, folder):
        self._filler = folder / "filler"

    def fill(self):
        with self._filler.open("ab", buffering=0) as file, pytest.raises(OSError) as caught:
            while True:
                file.write(bytes(2**16))
        assert caught.value.errno == errno.ENOSPC

    def free(self):
        self._filler.unlink()


@contextmanager
def small_disk(folder):
    command = ["mount", "-t", "tmpfs", "-o", "size=8m,mode=700", "wakeline-test", folder]
    if sys.platform != "linux" or subprocess.run(command, capture_output=True).returncode:
        give_up = pytest.fail if os.environ.get("CI", "").lower() == "true" else pytest.skip
        give_up("Mounting a tmpfs needs root on Linux.")
    try:
        yield SmallDisk(folder)
    finally:
        subprocess.run(["umount", "--lazy", folder], check=True)
