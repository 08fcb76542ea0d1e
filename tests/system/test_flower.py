"""Real Flower, asked through its own HTTP API."""

import re
import sys
from threading import Event

import httpx2
import psutil
import pytest
import trustme

from console.flower import run_flower
from tests.support.ntfy_server import free_port
from tests.support.redis_server import RedisServer
from tests.support.waiting import until
from wakeline.common.errors import WakelineError
from wakeline.config.home import Home

# Flower splits its own setting at commas.
TOKEN = "a,token:with-punctuation"


def start_flower(wakeline):
    wakeline.env["WAKELINE_TOKEN"] = TOKEN
    process = wakeline.start("flower", "--port", "0")
    found = until(lambda: re.search(r"Flower: (http://127.0.0.1:\d+)", wakeline.log), 120)
    return process, httpx2.Client(base_url=found[1], auth=("wakeline", TOKEN), timeout=60)


def test_it_shows_workers_and_runs_by_name_and_a_failed_run_as_failed(wakeline):
    wakeline.env["WAKELINE_MACHINE"] = "attic"
    wakeline.up()
    process, flower = start_flower(wakeline)
    wakeline.create("every 1s", "--name", "nightly copy", "--command", "true", job_id="good")
    wakeline.create("every 1s", "--name", "<b>prices</b>", "--command", "exit 3", job_id="bad")

    def ended():
        tasks = {
            t["name"]: t
            for t in flower.get("/api/tasks").json().values()
            if t["state"] in ("SUCCESS", "FAILURE")
        }
        return tasks if tasks.keys() >= {"default/nightly copy", "default/<b>prices</b>"} else None

    tasks = until(ended)
    good, bad = tasks["default/nightly copy"], tasks["default/<b>prices</b>"]
    assert (good["state"], bad["state"]) == ("SUCCESS", "FAILURE")
    assert "exit code 3" in bad["exception"]
    assert wakeline.store.runs.get("default", bad["uuid"]).status == "failed"

    def inspected():
        """Flower asks for each part on its own, and waits a second for the answer."""
        found = flower.get("/api/workers?refresh=1").json()
        return [name for name, parts in found.items() if parts.keys() >= {"stats", "active_queues", "conf"}]

    (worker,) = until(inspected)
    assert re.fullmatch(r"wakeline@attic-worker-\w{6}", worker) and bad["worker"] == worker
    queues = flower.get("/api/queues/length").json()["active_queues"]
    assert "wakeline.default.commands" in [queue["name"] for queue in queues]

    password = re.search(r"//:([^@]+)@", Home(wakeline.home).redis_url())[1]
    for path in ("/api/workers", "/broker", f"/worker/{worker}", f"/task/{bad['uuid']}"):
        page = flower.get(path).raise_for_status().text
        assert password not in page
    assert "&lt;b&gt;prices" in page and "<b>prices" not in page
    assert psutil.Process(process.pid).cmdline()[-3:] == ["flower", "--port", "0"]
    assert flower.get("/api/tasks", auth=None).status_code == 401
    assert flower.get("/api/tasks", auth=("wakeline", "a")).status_code == 401
    assert flower.post(f"/api/task/revoke/{bad['uuid']}").status_code == 403
    assert wakeline.stop(process) == 0


@pytest.mark.slow
def test_it_reads_a_redis_with_tls_and_stops_when_that_is_gone(wakeline, tmp_path):
    authority, pem, ca = trustme.CA(), tmp_path / "redis.pem", tmp_path / "ca.pem"
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(pem)
    authority.cert_pem.write_to_path(ca)
    port = free_port()
    options = (
        f"--bind 127.0.0.1 --tls-port {port} --tls-cert-file {pem} --tls-key-file {pem} --tls-auth-clients no"
    )
    with RedisServer(*options.split()) as redis:
        redis.client.lpush("celery", "a", "b")  # the queue that Flower counts while it knows no worker
        redis.client.config_set("requirepass", "p@ss/word")
        wakeline.env["WAKELINE_REDIS_URL"] = f"rediss://:p%40ss%2Fword@127.0.0.1:{port}/0?ssl_ca_certs={ca}"
        process, flower = start_flower(wakeline)
        assert flower.get("/api/queues/length").json()["active_queues"] == [{"name": "celery", "messages": 2}]
        until(lambda: redis.client.pubsub_numpat())
    assert flower.get("/api/workers").json() == {}
    assert wakeline.stop(process) == 0


def test_without_flower_it_says_how_to_install_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "flower", None)
    with pytest.raises(WakelineError, match="-m pip install flower"):
        run_flower("unix:///none", "token", "127.0.0.1", 0, Event())
