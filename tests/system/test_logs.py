"""Whole logs with the real services: on a joined machine, through a kill, and through a backup."""

import subprocess

import pytest

from tests.support.deployment import Deployment
from tests.support.logs import LINES
from tests.support.ntfy_server import free_port
from tests.support.waiting import until

pytestmark = pytest.mark.slow
SEQ = "seq -f 'line %.0f' 50000"


def test_a_joined_machines_log_is_followed_searched_and_outlives_its_worker(wakeline, tmp_path):
    wakeline.up()
    invited = wakeline.json("worker", "invite", "attic", "--listen", "127.0.0.1", "--port", free_port())
    (tmp_path / "other").mkdir()
    with Deployment(tmp_path / "other") as other:
        other.up(*invited["command"].split()[1:], program=other.program)
        wakeline.create("every 1d", "--command", f"echo start; sleep 1; {SEQ}; sleep 600", "--queue", "attic")
        run_id = wakeline.json("cron", "run", "job")["id"]
        argv = [wakeline.program, "runs", "logs", run_id, "-f"]
        with subprocess.Popen(argv, env=wakeline.env, stdout=subprocess.PIPE, text=True) as following:
            assert following.stdout.read(len(LINES) + 6) == f"start\n{LINES}"
            other.child("worker").kill()
            assert following.stdout.read() == ""
        assert wakeline.runs()[0].status == "lost"
        assert (
            wakeline("runs", "logs", run_id).stdout
            == other("runs", "logs", run_id).stdout
            == f"start\n{LINES}"
        )
        assert "stdout:25001  line 25000" in wakeline("runs", "search", "line 25000").stdout
        assert "No line" in wakeline("runs", "search", "line 50001", code=1).stderr


def test_a_restored_run_has_its_values_without_its_log(wakeline, tmp_path):
    up = wakeline.up()
    run = wakeline.run_once("--command", SEQ)
    until(lambda: wakeline.runs()[0].output_file)
    listed = wakeline.json("runs", "list")
    assert listed[0]["stdout"] == run["stdout"]
    wakeline("backup", tmp_path / "backup.tar.gz")
    wakeline.stop(up)
    (tmp_path / "new").mkdir()
    with Deployment(tmp_path / "new") as new:
        new("restore", tmp_path / "backup.tar.gz")
        new.up()
        assert new.json("runs", "list") == listed
        logs = new("runs", "logs", run["id"])
        assert logs.stdout == run["stdout"] and "no longer kept" in logs.stderr
