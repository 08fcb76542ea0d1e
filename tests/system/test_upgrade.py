"""The store is upgraded under a running worker of release 0.1.0."""

import signal
import subprocess
import sys

from tests.support.deployment import Deployment
from tests.support.first_release import first_release
from tests.support.redis_server import RedisServer
from tests.support.waiting import until

# What the old worker's Celery task does with a message, without the heartbeat that may stop it first.
_CLAIM = """
import sys
from wakeline import __version__
from wakeline.store import Attempts, Connection
from wakeline.store.queues import Ticket
ticket = Ticket("default", sys.argv[2], "job", "wakeline.default.commands", 1)
print(__version__, Attempts(Connection(sys.argv[1])).claim(ticket, "old", "token"))
"""


def test_a_worker_of_the_first_release_claims_nothing_and_its_machine_is_named(wakeline, webhook, tmp_path):
    old = first_release(tmp_path / "release")
    (tmp_path / "pi").mkdir()
    with RedisServer() as redis, Deployment(tmp_path / "pi", old) as pi:
        wakeline.env["WAKELINE_REDIS_URL"] = pi.env["WAKELINE_REDIS_URL"] = redis.url
        pi.env["WAKELINE_MACHINE"] = "pi"
        pi.create("every 1d", "--command", "echo $WAKELINE_RUN_ID >> ran")
        pi.create("every 1d", "--text", "Call.", "--deliver", f"{webhook.target}/chat", job_id="reminder")
        worker = pi.start("worker")
        succeeded = pi.json("cron", "run", "job", "--wait")
        worker.send_signal(signal.SIGSTOP)
        waiting = [pi.json("cron", "run", job_id)["id"] for job_id in ("job", "reminder")]

        home = f"delivery: {{home: '{webhook.target}'}}"
        wakeline.configure(f"sandbox: {{runtime: host}}\naudit: {{grace: 20}}\n{home}")
        assert wakeline.json("cron", "show", "job")["last_success_at"] == succeeded["finished_at"]
        assert [path.name[:9] for path in (wakeline.home / "state" / "backups").iterdir()] == ["format-1-"]

        claim = [sys.executable, "-P", "-c", _CLAIM, redis.url, waiting[0]]
        assert (
            subprocess.check_output(claim, env={"PYTHONPATH": str(old.parent)}, text=True) == "0.1.0 None\n"
        )
        worker.send_signal(signal.SIGCONT)
        assert worker.wait(60) == 1 and "Upgrade Wakeline on this machine" in pi.log
        assert [run.attempt for run in wakeline.store.runs.get_many("default", waiting)] == [0, 0]

        up = wakeline.up()
        until(lambda: any("The worker on pi has stopped" in text for text in webhook.texts()))
        until(lambda: "Call." in webhook.texts("/hook/chat") and len(wakeline.runs("job", "succeeded")) == 2)
        assert (pi.home / "workspace" / "ran").read_text() == f"{succeeded['id']}\n"

        assert "no longer expected" in wakeline("worker", "revoke", "pi").stdout
        until(
            lambda: any("All clear: pi no longer waits for an upgrade." in text for text in webhook.texts())
        )
        wakeline.stop(up)
