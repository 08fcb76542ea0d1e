"""Jobs through the real command and services, in both runtimes."""

import json
import os
import subprocess
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

from tests.support.deployment import Deployment
from tests.support.engine import TEST_IMAGE, require_engine
from tests.support.images import MISSING_IMAGE
from tests.support.waiting import until

EXAMPLE = Path(__file__).parents[2] / "examples" / "prices.json"


@pytest.fixture(params=["host", "container"])
def running(request, tmp_path):
    if request.param == "container":
        require_engine()
    with Deployment(tmp_path) as deployment:
        deployment.runtime = request.param
        deployment.configure(f"sandbox: {{runtime: {request.param}, image: '{TEST_IMAGE}'}}")
        deployment.env |= {"WORKER_ONLY": "from the worker", "LISTED": "listed"}
        deployment.up()
        yield deployment


def files_holding(text, folder):
    """The services make and remove files and folders meanwhile."""
    found = []
    for path in (Path(inner, name) for inner, _, names in os.walk(folder) for name in names):
        with suppress(FileNotFoundError):
            found += [path] if path.is_file() and text in path.read_bytes() else []
    return found


def test_what_a_job_is_given(running, webhook):
    home, reports = running.home, running.user_home / "reports"
    (reports / "lib").mkdir(parents=True)
    (reports / "lib" / "rates.py").write_text("EUR = 1.08")
    (reports / "fetch.py").write_text("import rates; print(rates.EUR); open('out.txt', 'w').write('x')")
    running("cron", "import", EXAMPLE)
    assert running.json("cron", "run", "prices", "--wait")["stdout"] == "1.08\n"
    assert (reports / "out.txt").stat().st_uid == reports.stat().st_uid

    (home / ".env").write_text("API_TOKEN=tok-12345678\nUNLISTED=never-shown\n")
    (home / "scripts" / "env.py").write_text(
        "import json, os, sys; print(json.dumps([sys.argv[1:], {**os.environ}]))"
    )
    flags = [
        "--env",
        "A=$b 'c'",
        "--env-allowlist",
        "API_TOKEN,LISTED",
        "--tz",
        "Asia/Tokyo",
        "--arg",
        "x y; z",
    ]
    run = running.run_once("--script", "env.py", *flags, "--deliver", webhook.target)
    args, env = json.loads(run["stdout"])
    assert args == ["x y; z"]
    assert (env["A"], env["API_TOKEN"], env["LISTED"], env["TZ"]) == ("$b 'c'", "***", "listed", "Asia/Tokyo")
    assert (env["WAKELINE_RUN_ID"], env["WAKELINE_JOB_ID"], env["WAKELINE_TRIGGER"]) == (
        run["id"],
        "job",
        "manual",
    )
    assert not {"WORKER_ONLY", "UNLISTED", "WAKELINE_HOME", "WAKELINE_REDIS_URL"} & env.keys()
    assert until(webhook.texts) == [run["stdout"].strip()]
    assert files_holding(b"tok-12345678", home) == [home / ".env"]

    tool = running.user_home / "tool"
    tool.write_text('#!/bin/sh\necho "in $PWD"')
    tool.chmod(0o755)
    assert (
        running.run_once("--script", "./tool", job_id="tool")["stdout"] == f"in {home.resolve()}/workspace\n"
    )

    if running.runtime == "container":
        look = f"cat {home}/.env {home}/state/redis.url; id -u"
        run = running.run_once("--command", look, "--cwd", running.folder, job_id="look")
        assert run["stdout"].strip().isdigit() and run["stdout"] != "0\n"


@pytest.mark.slow
def test_how_commands_end(running, webhook):
    def run(name, command, *flags, code=1):
        return running.run_once("--command", command, *flags, job_id=name, code=code)

    assert run("child", "(sleep 300) & echo done", "--timeout", "200", code=0)["stdout"] == "done\n"

    slow = run("slow", "sleep 31415 & sleep 31415", "--timeout", "1", "--deliver", webhook.target)
    assert (slow["status"], slow["reason"]) == ("timed_out", "timed out after 1s")
    assert until(webhook.texts)[0].startswith("Job slow timed out after 1s.")

    assert run("endless", "yes", "--timeout", "1")["status"] == "timed_out"
    flood = run("flood", r"printf 'first\xff\n'; yes | head -c 20000000", code=0)
    assert flood["stdout"].startswith("first\ufffd\ny\n") and "bytes cut" in flood["stdout"]
    assert len(flood["stdout"]) < 300_000

    flaky = "echo try $WAKELINE_ATTEMPT; [ $WAKELINE_ATTEMPT = 2 ]"
    retried = run("flaky", flaky, "--retries", "3", "--retry-delay", "0.1", code=0)
    assert (retried["attempt"], retried["stdout"]) == (2, "try 2\n")

    if running.runtime == "container":
        greedy = run("greedy", "exec python3 -c 'x = b\"x\" * 300_000_000'", "--memory", "32m")
        assert "memory" in greedy["reason"]
        assert MISSING_IMAGE in run("absent", "true", "--image", MISSING_IMAGE)["reason"]


@pytest.mark.slow
def test_a_long_run_is_followed_live_holds_up_no_other_and_is_cancelled(running):
    running.create(
        "every 1d", "--command", "echo one; until [ -e go ]; do sleep 0.1; done; echo two; sleep 600"
    )
    run_id = running.json("cron", "run", "job")["id"]
    command = [running.program, "runs", "logs", run_id, "-f"]
    with subprocess.Popen(command, env=running.env, stdout=subprocess.PIPE, text=True) as follower:
        try:
            assert follower.stdout.readline() == "one\n"
            running.create("in 1s", "--text", "stand up", job_id="reminder")
            assert until(lambda: running.runs("reminder", "succeeded"))[0].output == "stand up"
            (running.home / "workspace" / "go").touch()
            assert follower.stdout.readline() == "two\n"
            running("runs", "cancel", run_id)
            assert (follower.stdout.read(), follower.wait()) == ("", 0)
        finally:
            follower.kill()
    run = running.json("runs", "show", run_id)
    assert (run["status"], run["stdout"]) == ("cancelled", "one\ntwo\n")


def test_a_killed_workers_run_is_lost_and_reported_and_its_command_ends(running, webhook):
    marker = f"27182.{running.child('worker').pid}"

    def sleepers():
        found = []
        for process in psutil.process_iter():
            with suppress(psutil.Error):
                found += [process] if process.cmdline() == ["sleep", marker] else []
        return found

    running.create("in 1s", "--command", f"touch started; sleep {marker}", "--deliver", webhook.target)
    until((running.home / "workspace" / "started").exists)
    running.child("worker").kill()
    assert until(webhook.texts)[0].startswith("Job job was lost")
    until(lambda: not sleepers())
    assert [(run.status, run.attempt) for run in running.runs("job")] == [("lost", 1)]
    assert running.json("cron", "show", "job")["state"] == "completed"
