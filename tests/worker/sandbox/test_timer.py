"""A warm container's own timer, which commands may share, always fits the command that runs."""

from contextlib import closing

import pytest

from tests.support.engine import require_engine
from tests.support.sandbox import Rig, wait_until

# Waits for the timer's `sleep`, and leaves its folder in $process and its length in $seconds.
FIND_TIMER = """
until [ "$seconds" ]; do
    for process in /proc/[0-9]*; do
        { read -rd '' name && [ "$name" = sleep ] && read -rd '' seconds; } <$process/cmdline && break
    done
done 2>/dev/null
"""


@pytest.fixture(scope="module", params=["dash", "bash"])
def rig(request, tmp_path_factory):
    require_engine()
    with (
        closing(Rig("container", tmp_path_factory.mktemp("timer"))) as rig,
        pytest.MonkeyPatch.context() as patch,
    ):
        shell = rig.cwd / "sh"  # under this name, bash behaves as it does where it is /bin/sh
        shell.symlink_to(f"/bin/{request.param}")
        patch.setattr("worker.sandbox.container.warm._SHELL", str(shell))
        yield rig


@pytest.fixture
def run(rig):
    return lambda script, **settings: rig.run(script, **settings).text


def timer(run):
    return run(f"{FIND_TIMER} echo $HOSTNAME $process")


def test_a_command_does_not_get_a_timer_that_has_run_for_a_second(run):
    first = run(f"{FIND_TIMER} sleep 1; echo $HOSTNAME $process")
    assert timer(run) != first


def test_each_timeout_gets_a_timer_of_its_length(run):
    lengths = [run(f"{FIND_TIMER} echo $seconds", timeout=timeout) for timeout in (60, 600, 30.5)]
    assert lengths == ["63", "603", "33.5"]


def test_a_timer_that_a_command_has_killed_is_replaced(run):
    killed = run(
        f"{FIND_TIMER} read -r _ _ _ parent _ <$process/stat; kill -KILL ${{process#/proc/}}; "
        "while [ -e /proc/$parent/fd/3 ]; do :; done; echo $HOSTNAME $process"
    )
    assert timer(run) != killed


def test_a_command_inherits_no_ignored_signal_from_the_timer(run):
    assert run(["grep", "SigIgn", "/proc/self/status"]).split() == ["SigIgn:", "0" * 16]


@pytest.mark.slow
def test_an_idle_container_outlasts_its_timer(rig, run):
    def sleeps():
        with rig.sandbox.engine.api() as api:
            return any(row[-1] == "sleep 8" for row in api.top(container)["Processes"])

    container = run(f"{FIND_TIMER} echo $HOSTNAME", timeout=5)
    wait_until(lambda: not sleeps())
    assert run("echo $HOSTNAME") == container
