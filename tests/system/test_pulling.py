"""Each way to run release 0.1.0 from a checkout still works after `git pull` and its documented upgrade step.

What is pulled is the last commit, so commit a change before you test it here.
"""

import compileall
import json
import os
import shutil
import subprocess
import sys
from functools import partial

import pytest

from gateway_bridge.catalog import Catalog
from tests.support import images
from tests.support.deployment import Deployment
from tests.support.first_release import clone_first_release, pull
from tests.support.stack import BASE, Stack, require_compose
from tests.support.systemd_machine import booted_machine, needs_systemd, systemd_image
from tests.support.waiting import until

PACKAGES = ("wakeline", "beat", "worker", "gateway_bridge", "console")
# Prints the platforms that are found, and fails if a module is hidden by a leftover folder.
FIND_EVERY_MODULE = """
import importlib.util, json, pathlib, sys
from gateway_bridge.catalog import Catalog
for package in sys.argv[1:]:
    for path in pathlib.Path(package).rglob("*.py"):
        name = ".".join(path.with_suffix("").parts).removesuffix(".__init__")
        if not name.endswith("__main__"):
            assert importlib.util.find_spec(name).origin == str(path.resolve()), name
print(json.dumps([Catalog().names(), Catalog().receiving_names()]))
"""


@pytest.fixture
def checkout(tmp_path, monkeypatch):
    """A checkout of 0.1.0 that has been used, so each of its packages has a __pycache__ that git will leave."""
    monkeypatch.delenv("PYTHONPATH", raising=False)  # or this repository's code would run in its place
    monkeypatch.setenv("PYTHON", sys.executable)
    folder = tmp_path / "checkout"
    clone_first_release(folder)
    for package in PACKAGES:
        assert compileall.compile_dir(folder / package, quiet=1)
    yield folder
    shutil.rmtree(folder)


def make_history(wakeline):
    """`wakeline` runs a command and returns its JSON. Returns what `check_history` is to find again."""
    wakeline(
        "cron", "create", "every 1d", "--id", "daily", "--command", "echo $GREETING", "--env", "GREETING=hi"
    )
    wakeline("cron", "create", "0 9 * * 1", "--id", "reminder", "--text", "Call.", "--paused")
    wakeline("cron", "run", "daily", "--wait")
    return jobs_and_runs(wakeline)


def jobs_and_runs(wakeline):
    jobs = [wakeline("cron", "show", job_id) for job_id in ("daily", "reminder")]
    runs = wakeline("runs", "list", "daily")
    return (
        [(job["schedule"], job["state"], job["next_run_at"], job["last_run_at"]) for job in jobs],
        [(run["id"], run["status"], run["stdout"]) for run in runs],
    )


def check_history(wakeline, before):
    """The jobs and runs are as they were, a job still runs, and every service is of this release."""
    assert jobs_and_runs(wakeline) == before
    assert wakeline("cron", "run", "daily", "--wait")["stdout"] == "hi\n"
    services = wakeline("status")["services"]
    assert {service["kind"] for service in services} == {"beat", "worker", "bridge"}
    assert "0.1.0" not in {service["version"] for service in services}
    assert wakeline("docs", "docs/deploy.md")["topic"] == "deploy"


def test_the_folders_that_a_pull_leaves_behind_hide_no_module_and_add_no_platform(checkout):
    pull(checkout)
    assert [path.name for path in (checkout / "wakeline" / "memory").iterdir()] == ["__pycache__"]
    printed = subprocess.check_output([sys.executable, "-c", FIND_EVERY_MODULE, *PACKAGES], cwd=checkout)
    assert json.loads(printed) == [list(Catalog().names()), list(Catalog().receiving_names())]


@pytest.mark.slow
@pytest.mark.timeout(900)
def test_a_checkout_that_ran_deploy_up(checkout, tmp_path, webhook):
    linked_command = tmp_path / "user" / ".local" / "bin" / "wakeline"
    with Deployment(tmp_path, linked_command) as wakeline:
        old = wakeline.up(program=checkout / "deploy" / "up")
        assert wakeline("--version").stdout == "wakeline 0.1.0\n"
        before = make_history(wakeline.json)
        wakeline.create("every 1d", "--text", "Still here.", "--deliver", webhook.target, job_id="speaks")

        pull(checkout)
        assert wakeline.stop(old) == 0
        wakeline.up(program=checkout / "deploy" / "up")

        check_history(wakeline.json, before)
        wakeline("cron", "run", "speaks", "--wait")
        until(lambda: "Still here." in webhook.texts())
        assert wakeline.json("doctor")["ok"]
        assert "Traceback" not in wakeline.log


@needs_systemd
@pytest.mark.slow
@pytest.mark.timeout(1200)
def test_an_installed_systemd_unit(checkout, tmp_path):
    # The machine has no network, so the part of deploy/up that runs pip is done from outside it.
    env = {**os.environ, "HOME": str(tmp_path), "WAKELINE_HOME": str(tmp_path / "unused")}
    install = partial(subprocess.run, [checkout / "deploy" / "up", "--help"], env=env, check=True)
    install()
    path = {"PATH": f"{checkout}/.venv/bin:/usr/bin:/bin"}
    with systemd_image() as image, booted_machine(image, [checkout], path) as machine:
        machine.make_home("/srv/wakeline")
        assert machine("wakeline", "--version") == "wakeline 0.1.0\n"
        old_unit = machine.json("service", "install")["file"]
        until(lambda: machine.state() == "running")
        before = make_history(machine.json)
        machine.start_run("running-at-the-upgrade")
        machine("cp", old_unit, "/root/old.service")

        pull(checkout)
        install()
        assert "already running" in machine(f"{checkout}/deploy/up", code=1)
        assert machine.json("service", "install")["file"] == old_unit
        until(lambda: machine.state() == "running" and machine.json("status", code=None)["ok"])

        check_history(machine.json, before)
        assert machine.outcome("running-at-the-upgrade") == "succeeded"

        # For whoever reboots without running `service install` again.
        machine("cp", "/root/old.service", old_unit)
        machine.boot()
        until(lambda: machine.state() == "running")
        assert machine.json("cron", "run", "daily", "--wait")["status"] == "succeeded"


@pytest.mark.slow
@pytest.mark.timeout(1500)
def test_the_compose_stack(checkout):
    require_compose()
    image = images.new_name()  # the usual name may be in use by another test, with other code
    try:
        with Stack(uid=1234, checkout=checkout) as stack:

            def wakeline(*words):
                return json.loads(stack.wakeline(*words, "--json").stdout)

            stack.env["WAKELINE_IMAGE"] = image
            stack.home.mkdir(mode=0o700)
            (stack.home / "config.yaml").write_text(f"sandbox: {{image: '{BASE}'}}\n")
            stack.give(stack.home), stack.give(stack.home / "config.yaml")
            # An override file of that release may name each of its services.
            override = stack.folder / "override.yml"
            more = {"volumes": ["/var/log:/var/log:ro"]}
            override.write_text(
                json.dumps({"services": dict.fromkeys(("beat", "worker", "bridge", "dashboard"), more)})
            )
            stack.env["COMPOSE_FILE"] += f":{override}"
            stack.compose("up", "-d", "--wait")
            images.tag(image, f"{image}-old")  # so that it can be removed
            assert stack.wakeline("--version").stdout == "wakeline 0.1.0\n"
            before = make_history(wakeline)

            pull(checkout)
            stack.compose("up", "-d", "--build", "--wait")

            check_history(wakeline, before)
            left = stack.compose("ps", "--all", "--format", "{{.Service}}").stdout.split()
            assert sorted(left) == ["beat", "dashboard", "prepare", "redis", "worker"]
            assert len({container["Image"] for container in stack.containers()}) == 1
    finally:
        images.remove(image)
        images.remove(f"{image}-old")
