"""Getting over the loss of Redis's data, or of the whole home."""

import shutil

import pytest

from tests.support.deployment import Deployment
from tests.support.waiting import until


@pytest.mark.slow
def test_a_redis_that_comes_back_empty_is_a_loud_error_that_names_the_snapshot(wakeline, webhook):
    settings = f"delivery: {{home: '{webhook.target}'}}\nmonitor: {{url: '{webhook.base}/ping', every: 1s}}"
    wakeline.configure(f"sandbox: {{runtime: host}}\n{settings}")
    up = wakeline.up()
    job = wakeline.create("0 9 * * *", "--command", "date")
    folder = wakeline.home / "state" / "snapshots"
    until(lambda: any('"job"' in path.read_text() for path in folder.glob("*.json")) and webhook.gets)
    wakeline.stop(up)

    shutil.rmtree(wakeline.home / "state" / "redis")
    webhook.gets.clear()
    wakeline.up()
    command = f"wakeline restore {max(folder.glob('*.json'))}"
    assert command in until(webhook.texts)[0] and command in wakeline.log
    assert command in wakeline("status", code=1).stdout and webhook.gets == []

    wakeline(*command.split()[1:])
    assert wakeline.json("cron", "show", "job")["schedule"] == job["schedule"]
    wakeline("status")
    until(lambda: webhook.gets)


@pytest.mark.slow
def test_a_running_home_is_backed_up_and_restored_elsewhere(wakeline, tmp_path):
    up, file = wakeline.up(), tmp_path / "wakeline.tar.gz"
    (wakeline.home / "scripts" / "a.sh").write_text("echo ran")
    run = wakeline.run_once("--script", "a.sh")
    wakeline("backup", file)
    assert "services are running" in wakeline("restore", file, "--force", code=1).stderr
    wakeline.stop(up)

    (tmp_path / "new").mkdir()
    with Deployment(tmp_path / "new") as new:
        assert "Jobs: 1." in new("restore", file).stdout
        new.up()
        assert new.json("runs", "show", run["id"])["stdout"] == "ran\n"
        assert new.json("cron", "run", "job", "--wait")["stdout"] == "ran\n"
