"""The process that the beat and the bridge share."""

import os
import subprocess
import sys

import pytest

FAIL_ONE = """
import sys
from console.up import beat_and_bridge

def fail(*_):
    raise RuntimeError("it broke")

def work(*arguments):
    arguments[-1].wait()
    print("the other has stopped in order")

beat_and_bridge.run_beat = beat_and_bridge.run_bridge = work
setattr(beat_and_bridge, sys.argv[1], fail)
beat_and_bridge.run_beat_and_bridge()
"""


@pytest.mark.parametrize("failing", ["run_beat", "run_bridge"])
def test_it_ends_with_the_cause_if_either_fails(tmp_path, failing):
    env = {**os.environ, "WAKELINE_HOME": str(tmp_path)}
    done = subprocess.run([sys.executable, "-c", FAIL_ONE, failing], env=env, capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (1, "the other has stopped in order\n")
    assert done.stderr.endswith("RuntimeError: it broke\n")
