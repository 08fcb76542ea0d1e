"""`wakeline up`, `status` and `doctor`."""

import json
import os
import re
import signal
import sys
from datetime import UTC, datetime
from pathlib import Path

import psutil
import pytest

from tests.support.deployment import Deployment
from tests.support.engine import TEST_IMAGE, require_engine
from tests.support.waiting import until
from wakeline.config.settings import Settings, read_settings

ROOT = Path(__file__).parents[2]


def without_engine(wakeline):
    wakeline.env["DOCKER_HOST"] = f"unix://{wakeline.folder}/no-engine.sock"


def test_the_first_start_without_an_engine_chooses_the_host_and_says_so(wakeline):
    without_engine(wakeline)
    config = wakeline.home / "config.yaml"
    config.unlink()
    up = wakeline.up(program=ROOT / "deploy" / "up")
    assert "`runtime: host`. Jobs run on the host" in wakeline.log
    assert wakeline.run_once("--command", "echo hi")["stdout"] == "hi\n"
    assert "already running" in wakeline("up", code=1).stderr

    # What the comments show as defaults is what the defaults are.
    config.write_text(re.sub(r"(?m)^( *)# ( *\w+:)", r"\1\2", config.read_text()))
    defaults = Settings(timezone="UTC", sandbox={"runtime": "host"})
    expected = defaults.model_dump()
    expected["agent"]["dangerous_commands"] = "ask"
    assert read_settings(config).model_dump() == expected

    children = [wakeline.child(name) for name in ("beat", "worker", "bridge", "redis")]
    up.send_signal(signal.SIGINT)
    assert up.wait(60) == 0
    assert not any(child.is_running() for child in children)
    assert "does not answer" in wakeline("status", code=1).stdout
    wakeline.up()
    assert [run.stdout for run in wakeline.runs("job")] == ["hi\n"]


@pytest.mark.timeout(600)
@pytest.mark.slow
def test_the_first_start_with_an_engine_builds_the_image_and_chooses_containers(wakeline):
    require_engine()
    (wakeline.home / "config.yaml").unlink()
    wakeline.env["WAKELINE_BASE_IMAGE"] = TEST_IMAGE
    wakeline.up()
    assert "`runtime: container`" in wakeline.log
    assert wakeline.run_once("--command", "jq -n 1+1")["stdout"] == "2\n"


@pytest.mark.slow
def test_a_container_home_never_falls_back_to_the_host(wakeline):
    without_engine(wakeline)
    wakeline.configure("sandbox: {runtime: container}")
    wakeline.up()
    run = wakeline.run_once("--command", "touch ran", code=1)
    assert "Docker" in run["reason"]
    assert not (wakeline.home / "workspace" / "ran").exists()
    failed = [
        check["check"] for check in wakeline.json("doctor", code=1)["checks"] if check["status"] == "failed"
    ]
    assert failed == ["docker"]


@pytest.mark.slow
def test_homes_run_side_by_side_also_with_a_long_odd_path(wakeline, tmp_path):
    folder = tmp_path / ("a long näme with #, % and spaces " * 4).strip()
    folder.mkdir()
    with Deployment(folder) as other:
        wakeline.up(), other.up()
        assert other.run_once("--command", "echo other")["stdout"] == "other\n"
        assert wakeline.json("cron", "list") == []


@pytest.mark.skipif(sys.platform != "linux", reason="only there are the services forks")
def test_a_forked_service_has_its_own_name_and_holds_no_lock_or_port_of_up(wakeline):
    up = psutil.Process(wakeline.up().pid)
    own_files = {file.path for file in up.open_files() if file.fd > 2}
    assert own_files
    for name, title in {"beat": "beat+bridge", "worker": "worker", "bridge": "beat+bridge"}.items():
        service = wakeline.child(name)
        assert " ".join(service.cmdline()).strip() == f"python -m console {title}"
        assert os.getpgid(service.pid) == service.pid
        assert not own_files & {file.path for file in service.open_files()}
        assert not service.net_connections("inet")


@pytest.mark.skipif(sys.platform != "linux", reason="only there do they share a process")
def test_the_beat_and_the_bridge_come_back_apart_after_a_crash(wakeline):
    wakeline.up()
    shared = wakeline.child("beat")
    assert wakeline.child("bridge") == shared
    worker = wakeline.child("worker")
    shared.kill()

    def new_pids():
        return {service.pid for service in wakeline.store.services.alive()} - {shared.pid, worker.pid}

    until(lambda: len(new_pids()) == 2)
    assert new_pids() == {wakeline.child("beat").pid, wakeline.child("bridge").pid}
    assert wakeline.child("worker") == worker


@pytest.mark.slow
def test_the_services_can_be_kept_apart_from_the_start(wakeline):
    wakeline.env |= {"WAKELINE_APART": "yes", "WAKELINE_WORKER_ONLY": "0"}
    wakeline.up()
    assert len({wakeline.child(name).pid for name in ("beat", "worker", "bridge")}) == 3


def test_status_fails_while_the_beat_does_not_tick(wakeline):
    wakeline.up()
    assert {service["kind"] for service in wakeline.json("status")["services"]} == {
        "beat",
        "worker",
        "bridge",
    }
    beat = wakeline.child("beat")
    beat.suspend()
    try:
        until(lambda: "beat" not in wakeline.services())
        assert "No beat is working" in wakeline("status", code=1).stdout
    finally:
        beat.resume()
    until(lambda: "beat" in wakeline.services())
    wakeline("status")


def test_stopping_lets_a_run_finish_within_the_grace_and_reports_one_that_does_not(wakeline, webhook):
    wakeline.configure("sandbox: {runtime: host}\nworker: {grace: 8s}")
    up = wakeline.up()
    for name, command in (("quick", "until [ -e go ]; do sleep 0.1; done; echo done"), ("slow", "sleep 600")):
        wakeline.create("in 1s", "--command", command, "--deliver", webhook.target, job_id=name)
    until(lambda: len(wakeline.runs(status="running")) == 2)
    up.terminate()
    until(lambda: "running jobs get 8 s" in wakeline.log)
    until(lambda: wakeline.services() == ["bridge"])  # the beat has stopped, and the worker is draining
    (wakeline.home / "workspace" / "go").touch()
    assert up.wait(90) == 0
    assert webhook.texts()[0] == "done"
    assert "Job slow failed: its worker was stopped" in webhook.texts()[1]


@pytest.mark.slow
def test_the_job_file_is_applied_when_it_changes_and_never_written(wakeline):
    wakeline.up()
    path = wakeline.home / "cron" / "jobs.yaml"
    for word in ("one", "two"):
        text = f"- id: job\n  schedule: every 1s\n  command: echo {word}\n- {{id: bad, schedule: soon, text: x}}\n"
        path.write_text(text)
        until(lambda word=word: any(run.stdout == f"{word}\n" for run in wakeline.runs("job")))
        assert path.read_text() == text
    assert "('bad'): schedule" in wakeline("cron", "list").stderr
    path.unlink()
    until(lambda: not wakeline.store.jobs.count("default"))


def test_doctor_names_each_jobs_trouble_and_its_fix(wakeline):
    wakeline.up()
    assert wakeline.json("doctor")["ok"]
    script = wakeline.home / "scripts" / "odd"
    script.write_text("#!/usr/bin/env no-such-interpreter\n")
    script.chmod(0o755)
    entries = [
        {"id": "folder", "command": "true", "cwd": "absent"},
        {"id": "variable", "command": "true", "env_allowlist": ["ABSENT"]},
        {"id": "interpreter", "script": "odd"},
    ]
    wakeline("cron", "import", "-", input=json.dumps([{**entry, "schedule": "1d"} for entry in entries]))
    checks = wakeline.json("doctor", code=1)["checks"]
    failed = {
        check["check"]: f"{check['detail']} {check['fix']}" for check in checks if check["status"] == "failed"
    }
    assert failed.keys() == {"job folder", "job variable", "job interpreter"}
    assert "Make it" in failed["job folder"] and ".env" in failed["job variable"]
    assert "no-such-interpreter" in failed["job interpreter"]


@pytest.mark.parametrize("name", ["WAKELINE_APART", "WAKELINE_WORKER_ONLY"])
def test_a_mistyped_switch_stops_the_start(wakeline, name):
    wakeline.env[name] = "ture"
    assert f"{name}: 'ture' is neither on nor off" in wakeline("up", code=2).stderr


def test_a_broken_config_stops_the_start_with_its_cause(wakeline):
    wakeline.configure("sandbox: {runtime: docker}")
    assert "sandbox.runtime: 'docker' cannot be used" in wakeline("up", code=2).stderr
    assert not os.listdir(wakeline.home / "state")


@pytest.mark.slow
def test_a_job_disabled_while_wakeline_was_down_does_not_catch_up(wakeline):
    path = wakeline.home / "cron" / "jobs.yaml"
    up = wakeline.up()
    path.write_text("- {id: job, schedule: every 1s, command: 'true', catch_up: all}")
    until(lambda: wakeline.runs("job", "succeeded"))
    wakeline.stop(up)
    stopped = datetime.now(UTC)
    path.write_text(path.read_text().replace("}", ", enabled: false}"))
    until(lambda: (datetime.now(UTC) - stopped).seconds >= 2)
    wakeline.up()
    later = [(run.status, run.reason) for run in wakeline.runs("job") if run.scheduled_at > stopped]
    assert set(later) <= {("skipped", "off")} and wakeline.runs("job")[-1].reason == "off"


def test_a_service_that_waits_for_redis_stops_cleanly(wakeline):
    wakeline.env["WAKELINE_REDIS_URL"] = f"unix://{wakeline.folder}/none.sock"
    beat = wakeline.start("beat")
    until(lambda: "Waiting for it" in wakeline.log)
    assert wakeline.stop(beat) == 0
