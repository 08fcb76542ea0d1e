"""A wall clock that the test moves, for the processes that are started with its variables."""

import struct
import subprocess
import sys
import time
from pathlib import Path


class Clock:
    def __init__(self, path):
        self._path, library = path, path.with_suffix(".so")
        path.write_bytes(struct.pack("q", 0))
        source = Path(__file__).with_suffix(".c")
        subprocess.run(["cc", "-shared", "-fPIC", "-o", library, source, "-ldl"], check=True, timeout=120)
        self.variables = {"LD_PRELOAD": str(library), "TEST_CLOCK_FILE": str(path)}

    def skew(self, seconds):
        with self._path.open("r+b") as file:  # in place, since the processes have it mapped
            file.write(struct.pack("q", seconds))
        before = time.time()
        probe = [sys.executable, "-S", "-c", "import datetime; print(datetime.datetime.now().timestamp())"]
        seen = float(subprocess.check_output(probe, env=self.variables, timeout=60))
        assert before - 1 <= seen - seconds <= time.time() + 1, "the clock was not moved"
