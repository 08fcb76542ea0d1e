"""A crontab from the pipe to its run, with the real command and worker."""

import os
import pty
import subprocess
import sys

import psutil

from tests.support.waiting import until

CRONTAB = r"""
GREETING = "hello there"
0 0 29 2 * sleep 600 >/dev/null 2>&1 & echo $! >daemon.pid; echo "$0 $PWD $GREETING 5\%"; cat%its input
"""
# The first terminal that a session's leader opens becomes its /dev/tty.
AT_A_TERMINAL = "import os, sys; os.open(sys.argv[1], os.O_RDWR); os.execv(sys.argv[2], sys.argv[2:])"


def test_a_piped_crontab_is_approved_at_the_terminal_and_runs_as_under_cron(wakeline):
    wakeline.up()
    wakeline.configure("sandbox: {runtime: container}")
    keys, terminal = pty.openpty()
    with open(keys, "wb", buffering=0) as keyboard, open(terminal, "wb") as screen:
        keyboard.write(b"y\n")
        args = [
            sys.executable,
            "-c",
            AT_A_TERMINAL,
            os.ttyname(terminal),
            wakeline.program,
            "cron",
            "import",
            "-",
        ]
        subprocess.run(
            args, env=wakeline.env, input=CRONTAB.encode(), stderr=screen, start_new_session=True, check=True
        )
    assert "allow_host: true" in (wakeline.home / "config.yaml").read_text()
    (stored,) = wakeline.store.jobs.all("default")
    assert wakeline.runs() == []

    run = wakeline.json("cron", "run", stored.job.id, "--wait")
    daemon = psutil.Process(int((wakeline.user_home / "daemon.pid").read_text()))
    try:
        assert run["stdout"] == f"/bin/sh {wakeline.user_home} hello there 5%\nits input\n"
        until(lambda: daemon.name() == "sleep")
        assert daemon.status() != psutil.STATUS_ZOMBIE
    finally:
        daemon.kill()
