"""A second machine: another home, another user's folder, and nothing between them but the TLS port."""

import socket
import ssl

import psutil
import pytest
import redis

from tests.support.deployment import Deployment
from tests.support.model import Call
from tests.support.ntfy_server import free_port
from tests.support.redis_server import RedisServer
from tests.support.waiting import until
from wakeline.runtime.machines.certificate import write_certificate
from wakeline.runtime.machines.invitation import Invitation


@pytest.fixture
def other(tmp_path):
    (tmp_path / "other").mkdir()
    with Deployment(tmp_path / "other") as deployment:
        yield deployment


def listening(process):
    return [c.laddr.port for c in process.net_connections("tcp") if c.status == psutil.CONN_LISTEN]


def invite(wakeline, port, *name):
    return wakeline.json("worker", "invite", *name, "--listen", "127.0.0.1", "--port", port)


def workers(wakeline):
    return {
        s.machine: s for s in wakeline.store.services.alive() if s.kind == "worker" and s.state == "working"
    }


def test_a_machine_joins_with_one_command_and_shares_no_disk(wakeline, other, model):
    wakeline.configure("sandbox: {runtime: host}\n" + model.settings())
    (wakeline.home / ".env").write_text("DEPLOY_KEY=only-at-home-123\n")
    wakeline.up()
    assert listening(wakeline.child("redis")) == []
    port = free_port()
    invited = invite(wakeline, port, "attic")
    assert listening(wakeline.child("redis")) == [port]
    script = wakeline.home / "scripts" / "where.sh"
    script.write_text('echo "one $0"')

    joined = other.up(*invited["command"].split()[1:], program=other.program)
    assert invited["invitation"] not in " ".join(psutil.Process(joined.pid).cmdline())
    assert workers(wakeline)["attic"].queues == ("any", "attic")
    assert other.child("beat") is None and other.child("redis") is None

    run = wakeline.run_once("--script", "where.sh", "--queue", "attic")
    assert run["stdout"] == f"one {other.home}/scripts/where.sh\n"
    script.write_text("echo two")
    assert wakeline.json("cron", "run", "job", "--wait")["stdout"] == "two\n"

    flags = ("--command", "echo ran", "--queue", "attic", "--env-allowlist", "DEPLOY_KEY")
    run = wakeline.run_once(*flags, job_id="secret", code=1)
    assert "not set on attic: DEPLOY_KEY" in run["reason"] and run["stdout"] == ""

    (wakeline.home / "SOUL.md").write_text("You are a lighthouse keeper.")
    model.script(Call("memory", {"action": "add", "content": "The attic is cold."}), "Noted.")
    assert wakeline.run_once("Remember.", "--queue", "attic", job_id="agent")["worker"].startswith("attic-")
    assert "lighthouse keeper" in model.requests[-1].text
    memory = wakeline.home / "memories" / "MEMORY.md"
    until(lambda: memory.exists() and memory.read_text() == "The attic is cold.\n")

    # The remote port is in Redis's own settings, so it is open again after a crash.
    (crashed := wakeline.child("redis")).kill()
    until(lambda: not crashed.is_running())
    until(lambda: (child := wakeline.child("redis")) and listening(child) == [port] and wakeline.services())
    assert wakeline.json("cron", "run", "job", "--wait")["stdout"] == "two\n"

    assert [found["name"] for found in wakeline.json("worker", "invited")] == ["attic"]
    assert f"Port {port} is closed" in wakeline("worker", "revoke", "attic").stdout
    assert listening(wakeline.child("redis")) == []
    until(lambda: "attic" not in workers(wakeline))


def test_only_an_invited_machine_gets_in_and_only_to_the_right_server(wakeline, other):
    wakeline.start("redis")
    until(lambda: wakeline("cron", "list", code=None).returncode == 0)
    with socket.create_server(("127.0.0.1", 0)) as taken:
        flags = ("--listen", "127.0.0.1", "--port", taken.getsockname()[1])
        assert "already in use" in wakeline("worker", "invite", *flags, code=1).stderr
    assert wakeline.json("worker", "invited") == []

    port = free_port()
    first, kept = (Invitation.read(invite(wakeline, port, name)["invitation"]) for name in ("a", "b"))
    assert "a, b would be cut off" in wakeline("worker", "invite", "--port", port + 1, code=2).stderr
    with pytest.raises(redis.ConnectionError):
        redis.Redis("127.0.0.1", port, retry=None).ping()
    with pytest.raises(redis.AuthenticationError):
        redis.Redis("127.0.0.1", port, ssl=True, ssl_cert_reqs=ssl.CERT_NONE, retry=None).ping()
    inside = redis.Redis.from_url(first.url, ssl_ca_data=first.certificate, ssl_check_hostname=False)
    for command in ("CONFIG GET requirepass", "ACL LIST", "FLUSHALL"):
        with pytest.raises(redis.exceptions.NoPermissionError):
            inside.execute_command(*command.split())

    wakeline("worker", "revoke", "a")
    again = wakeline.json("worker", "invite", "b")
    assert again["address"] == f"127.0.0.1:{port}"
    kept = Invitation.read(again["invitation"])
    with pytest.raises(redis.ConnectionError):
        inside.ping()
    join = ("worker", "join", "--no-start")
    assert "refused the password" in other(*join, first.word(), code=1).stderr
    assert "cut short" in other(*join, kept.word()[:-9], code=2).stderr
    write_certificate(other.folder / "crt", other.folder / "key")
    impostor = Invitation(kept.url, (other.folder / "crt").read_text(), pinned=True)
    assert "certificate" in other(*join, impostor.word(), code=1).stderr
    assert not (other.home / "state" / "joined").exists()

    assert "a home of its own" in wakeline(*join, kept.word(), code=2).stderr
    other(*join, "-", input=kept.word()[:50] + "\n  " + kept.word()[50:])
    assert other.json("cron", "list") == []
    assert "runs only workers" in other("backup", "b.tar.gz", code=2).stderr


@pytest.mark.slow
def test_a_worker_that_is_only_given_the_url_knows_that_it_is_elsewhere(wakeline, other):
    with RedisServer() as server:
        wakeline.env["WAKELINE_REDIS_URL"] = server.url
        other.env |= {
            "WAKELINE_REDIS_URL": server.url,
            "WAKELINE_MACHINE": "shed",
            "WAKELINE_WORKER_ONLY": "1",
        }
        early = other.up()  # before any beat
        home = wakeline.up()
        (wakeline.home / "scripts" / "hello.sh").write_text("echo hello")
        until(lambda: (shed := workers(wakeline).get("shed")) and shed.queues == ("any", "shed"))
        assert wakeline.run_once("--script", "hello.sh", "--queue", "shed")["stdout"] == "hello\n"
        other.stop(early), wakeline.stop(home)
