"""Builds the image and brings the stack up, as its user would."""

import json
from contextlib import suppress

import httpx2
import psutil
import pytest

from tests.support.clients import patient_client
from tests.support.ntfy_server import free_port
from tests.support.paths import ROOT
from tests.support.stack import Stack, require_compose
from tests.support.waiting import until

ANN = 1234


def service_of(container):
    return container["Config"]["Labels"]["com.docker.compose.service"]


def answers(stack):
    with suppress(httpx2.TransportError):
        return httpx2.get(f"http://127.0.0.1:{stack.port}/healthz", timeout=60).status_code == 200
    return False


def process_in(stack, service, word):
    """The process in the service's container that has this word in its command line, if there is one."""
    (container,) = (c for c in stack.containers() if service_of(c) == service)
    for process in psutil.Process(container["State"]["Pid"]).children(recursive=True):
        with suppress(psutil.Error):
            if process.name() != "sh" and word in " ".join(process.cmdline()):
                return process
    return None


def check_walls(stack, names):
    containers = stack.containers()
    assert sorted(map(service_of, containers)) == names
    for container in containers:
        service, settings = service_of(container), container["HostConfig"]
        first = psutil.Process(container["State"]["Pid"])
        assert {tuple(process.uids()) for process in (first, *first.children())} == {(stack.uid,) * 3}
        assert settings["RestartPolicy"]["Name"] == "unless-stopped"
        assert settings["LogConfig"]["Config"]["max-size"]
        assert any("docker.sock" in mount["Source"] for mount in container["Mounts"]) == (service == "worker")
        published = {port["HostIp"] for ports in (settings["PortBindings"] or {}).values() for port in ports}
        assert published == ({"127.0.0.1"} if service in ("dashboard", "flower") else set())
        if service == "redis":
            assert not any(process.net_connections("tcp") for process in first.children(recursive=True))


@pytest.mark.timeout(800)
def test_the_stack_comes_up_with_no_edit_and_runs_jobs_in_the_right_folders(webhook):
    require_compose()
    with Stack(uid=ANN) as stack:
        stack.compose("--profile", "flower", "up", "-d", "--build", "--wait", "--scale", "worker=2")
        check_walls(stack, ["beat", "dashboard", "flower", "redis", "worker", "worker"])
        stack.compose("restart", "--no-deps", "dashboard")
        until(lambda: answers(stack))
        assert (stack.home.stat().st_uid, stack.home.stat().st_mode & 0o777) == (stack.uid, 0o700)

        assert stack.wakeline("docs", "docs/deploy.md").stdout == (ROOT / "docs" / "deploy.md").read_text()

        extras = (
            "from wakeline.llm.providers import check_library as check; check('google'); check('mistral')"
        )
        stack.compose("exec", "-T", "worker", "/opt/wakeline/venv/bin/python", "-c", extras)

        token = stack.wakeline("dashboard", "--token").stdout.strip()
        url, flower = f"http://127.0.0.1:{stack.port}/api/v1", f"http://127.0.0.1:{stack.flower_port}/"
        assert [httpx2.get(place, timeout=60).status_code for place in (f"{url}/jobs", flower)] == [401, 401]
        assert httpx2.get(flower, auth=("wakeline", token), timeout=60).status_code == 200
        api = patient_client(url, {"Authorization": f"Bearer {token}"})

        reports = stack.user_home / "reports"
        reports.mkdir(), stack.give(reports)
        (stack.user_home / "key").write_text("from the host\n")
        script = (
            f"cat /keys/id | tee out; id -u; ls {stack.home} /var/run/docker.sock 2>&1 | grep -c 'No such'"
        )
        (stack.home / "scripts" / "report.sh").write_text(script)
        flags = ("--script", "report.sh", "--cwd", "reports", "--mount", "key:/keys/id")
        stack.wakeline("cron", "create", "every 1d", "--id", "job", *flags, "--deliver", webhook.target)
        stack.wakeline("cron", "run", "job", "--wait")
        assert until(webhook.texts) == [f"from the host\n{stack.uid}\n1"]
        assert ((reports / "out").read_text(), (reports / "out").stat().st_uid) == (
            "from the host\n",
            stack.uid,
        )

        for schedule, cause in {"file /var/log/x": "not shared", "process sshd": "does not see"}.items():
            refusal = api.post("/jobs", json={"schedule": schedule, "text": "changed"})
            assert refusal.is_client_error and cause in refusal.text

        join = ("--listen", "127.0.0.1", "--port", free_port(), "--json")
        word = json.loads(stack.wakeline("worker", "invite", "attic", *join).stdout)["invitation"]
        with Stack("deploy/worker.yml", uid=0) as other:
            other.env["WAKELINE_INVITATION"] = word
            other.compose("up", "-d")
            (stack.home / "scripts" / "where.sh").write_text("pwd; touch made")
            api.post("/jobs", json={"id": "far", "schedule": "in 1s", "script": "where.sh", "queue": "attic"})
            run = until(lambda: [r for r in api.get("/runs?job=far").json() if r["finished_at"]], 180)[0]
            assert (run["status"], run["stdout"]) == ("succeeded", f"{other.home}/workspace\n")

        until(lambda: {c["State"]["Health"]["Status"] for c in stack.containers()} == {"healthy"})
        # As at a reboot, where no order holds.
        ids = [container["Id"] for container in stack.containers()]
        api.post("/jobs", json={"id": "slow", "schedule": "in 1s", "command": "touch begun; sleep 5"})
        until((stack.home / "workspace" / "begun").exists)
        stack.run("docker", "stop", "-t", "55", *ids)
        stack.compose("--profile", "flower", "down", "--volumes")
        stack.compose("up", "-d", "redis")
        runs = until(lambda: stack.wakeline("runs", "list", "--json", code=None).stdout)
        assert {run["job_id"]: run["status"] for run in json.loads(runs)} == dict.fromkeys(
            ("job", "far", "slow"), "succeeded"
        )


@pytest.mark.slow
@pytest.mark.timeout(1200)
def test_what_shares_a_container_comes_back_after_a_crash_and_can_be_run_apart(webhook):
    require_compose()
    with Stack(uid=ANN) as stack:

        def delivers(job):
            stack.wakeline("cron", "create", "in 1s", "--id", job, "--text", job, "--deliver", webhook.target)
            until(lambda: job in webhook.texts(), 120)
            until(lambda: answers(stack), 120)

        hooks_port = stack.env["WAKELINE_HOOKS_PORT"] = str(free_port())
        stack.compose("up", "-d", "--build", "--wait")
        refusal = httpx2.get(f"http://127.0.0.1:{hooks_port}/healthz", timeout=60)
        assert (refusal.status_code, "nothing at this address" in refusal.text) == (404, True)

        process_in(stack, "beat", "shared_container").kill()
        process_in(stack, "redis", "redis-server").kill()
        until(lambda: process_in(stack, "beat", "console bridge") and answers(stack), 120)
        delivers("after-crashes")

        stack.compose("restart", "--no-deps", "beat")
        delivers("after-a-restart")

        stack.env["WAKELINE_APART"] = "1"
        stack.compose("up", "-d", "--wait")
        check_walls(stack, ["beat", "bridge", "dashboard", "redis", "worker"])
        assert not process_in(stack, "beat", "shared_container") and process_in(stack, "dashboard", "serve")
        delivers("apart")
