"""Runs the sandbox's tests again, on a Podman of their own."""

import os
import subprocess
import sys

import pytest

from tests.support.paths import ROOT
from tests.support.podman import Podman

SUITE = ["both_runtimes", "container", "engine", "existing", "trial", "volumes_and_networks"]
# What CI has time for: the tests that both runtimes share, and those of where Podman differs from Docker.
QUICK = "test_both_runtimes or writable or each_limit or has_no_rights"


def run_suite(podman, chosen="test_", **variables):
    files = [f"tests/worker/sandbox/test_{name}.py" for name in SUITE]
    options = ["-q", "--tb=short", "--numprocesses=2", "--dist=worksteal", "-p", "no:cacheprovider"]
    options += [f"--basetemp={podman.folder}/tests", "-k", f"({chosen}) and not [host"]
    command = podman.as_its_user(sys.executable, "-m", "pytest", *options, *files)
    # With CI=true, a Podman that does not answer fails the tests, and does not skip them.
    env = {**os.environ, **podman.env, "DOCKER_HOST": podman.address, "CI": "true", **variables}
    done = subprocess.run(command, cwd=ROOT, env=env, capture_output=True, text=True)
    print(done.stdout, done.stderr)
    return done.returncode


@pytest.mark.timeout(1200)
def test_the_shared_suite_passes_on_roots_podman():
    with Podman() as podman:
        assert run_suite(podman, QUICK, TEST_SLOW="") == 0


@pytest.mark.slow
@pytest.mark.timeout(1200)
def test_the_rest_passes_on_roots_podman():
    with Podman() as podman:
        assert run_suite(podman, f"not ({QUICK})", TEST_SLOW="") == 0


@pytest.mark.slow
@pytest.mark.timeout(2400)
def test_the_suite_passes_on_a_rootless_podman():
    """With its slow tests, which build the job image."""
    with Podman(rootless=True) as podman:
        assert run_suite(podman) == 0
