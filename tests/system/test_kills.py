"""An installed wheel, across the death of each of its processes."""

import shutil
import signal
import subprocess
import sys
from collections import Counter
from datetime import timedelta
from pathlib import Path

import pytest

from tests.support.deployment import Deployment
from tests.support.engine import TEST_IMAGE, require_engine
from tests.support.promises import check_promises, create, wait_for_new_output
from tests.support.redis_server import RedisServer
from tests.support.waiting import until

ROOT = Path(__file__).parents[2]


@pytest.fixture
def installed(tmp_path):
    """The wheel, with only what it declares, in an environment of its own."""
    wheels, venv = tmp_path / "wheels", tmp_path / "venv"
    subprocess.run(
        [sys.executable, "-m", "build", "--wheel", "--no-isolation", "-o", wheels, ROOT], check=True
    )
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", venv], check=True)
    pip = [
        sys.executable,
        "-m",
        "pip",
        "--python",
        venv / "bin" / "python",
        "install",
        "--quiet",
        "--no-compile",
    ]
    subprocess.run([*pip, "--constraint", ROOT / "constraints.txt", *wheels.iterdir()], check=True)
    yield venv / "bin" / "wakeline"
    shutil.rmtree(venv)


@pytest.mark.timeout(600)
@pytest.mark.slow
def test_each_process_is_killed_in_turn(installed, tmp_path, webhook):
    require_engine()
    with Deployment(tmp_path, installed) as wakeline:
        wakeline.configure(f"sandbox: {{image: '{TEST_IMAGE}'}}")
        for name in ("worker", "beat", "console"):
            (wakeline.user_home / f"{name}.py").write_text("raise SystemExit('the wrong module')")
        up = wakeline.up()
        job = create(wakeline, webhook, "every 2s", "--no-silent")
        for name in ("beat", "worker", "bridge", "redis"):
            wait_for_new_output(wakeline, webhook)
            until(lambda: wakeline.runs("job", "running"))
            wakeline.child(name).kill()
        wait_for_new_output(wakeline, webhook)
        up.kill()
        up.wait()
        wait_for_new_output(wakeline, webhook)
        wakeline.up()
        wait_for_new_output(wakeline, webhook)

        runs = check_promises(wakeline, webhook, job, timedelta(seconds=2))
        assert Counter(run.status for run in runs if run.status not in ("succeeded", "skipped")) <= Counter(
            lost=1
        )
        until(lambda: wakeline.services() == ["beat", "bridge", "worker"])
        assert "Traceback" not in wakeline.log


@pytest.mark.slow
def test_two_of_each_service_through_a_stalled_redis(wakeline, webhook):
    with RedisServer() as redis:
        wakeline.env["WAKELINE_REDIS_URL"] = redis.url
        services = [wakeline.start(name) for name in ("beat", "worker", "bridge") * 2]
        until(lambda: len(wakeline.services()) == 6)
        job = create(wakeline, webhook, "every 1s", "--overlap", "allow")
        wakeline.create("in 1s", "--command", "until [ -e go ]; do sleep 0.1; done", job_id="long")
        until(lambda: wakeline.runs("long", "running") and len(webhook.posts) > 3)

        redis.process.send_signal(signal.SIGSTOP)
        try:
            for _ in range(3):  # each waits 5 s for an answer, so the stall outlasts a lease
                assert "does not answer" in wakeline("status", code=1).stdout
        finally:
            redis.process.send_signal(signal.SIGCONT)
        wait_for_new_output(wakeline, webhook)
        until(lambda: len(wakeline.services()) == 6)
        assert wakeline.runs("long")[0].status == "running"
        (wakeline.home / "workspace" / "go").touch()

        runs = check_promises(wakeline, webhook, job, timedelta(seconds=1))
        assert {run.status for run in runs} == {"succeeded", "skipped"}
        assert [wakeline.stop(service) for service in services] == [0] * 6
        assert "Traceback" not in wakeline.log
