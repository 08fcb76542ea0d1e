"""Jobs in other projects' containers and the build of the job image, through the real services."""

import json
import shutil
import socket

import pytest

from tests.support import images
from tests.support.engine import require_engine
from tests.support.neighbours import Neighbours
from tests.support.paths import ROOT
from tests.support.postgres import require_postgres
from tests.support.stack import Stack, require_compose
from tests.support.waiting import until
from worker.sandbox.image import job_image_tag

SHOP = """
services:
  db:
    image: {image}
    network_mode: none
    volumes: ["data:/var/lib/postgresql"]
    healthcheck: {{test: [CMD, pg_isready], interval: 1s, start_period: 5m}}
    labels:
      wakeline.job.dump.schedule: "0 3 * * *"
      wakeline.job.dump.command: pg_dump postgres
      wakeline.job.dump.user: postgres
volumes:
  data:
"""


def test_the_workers_stack_reads_the_env_beside_docker_compose_yml(tmp_path):
    require_compose()
    shutil.copytree(ROOT / "deploy", tmp_path / "deploy")
    shutil.copy(ROOT / "docker-compose.yml", tmp_path)
    (tmp_path / ".env").write_text("WAKELINE_HOME=/srv/wakeline\nWAKELINE_QUEUES=gpu\n")
    stack = Stack(checkout=tmp_path, uid=0)
    del stack.env["COMPOSE_FILE"]
    try:
        config = json.loads(stack.compose("-f", "deploy/worker.yml", "config", "--format", "json").stdout)
    finally:
        shutil.rmtree(stack.folder)
    variables = config["services"]["worker"]["environment"]
    assert (variables["WAKELINE_HOME"], variables["WAKELINE_QUEUES"]) == ("/srv/wakeline", "gpu")
    assert config["services"]["prepare"]["build"]["context"] == str(tmp_path)


@pytest.mark.slow
def test_while_the_job_image_is_built_status_says_so_and_other_jobs_run(wakeline, monkeypatch):
    require_engine()
    gate = socket.create_server(("127.0.0.1", 0))
    # This apt-get installs nothing, and waits until the gate is closed.
    apt_get = f"#!/bin/bash\\nread </dev/tcp/127.0.0.1/{gate.getsockname()[1]}; true\\n"
    with gate, images.built(f"printf '{apt_get}' >/usr/bin/apt-get") as base:
        monkeypatch.setenv("WAKELINE_BASE_IMAGE", base)
        wakeline.env["WAKELINE_BASE_IMAGE"] = base
        wakeline.configure("sandbox: {runtime: container, allow_host: true}\nworker: {concurrency: 1}")
        try:
            wakeline.up()
            until(lambda: "job image is being built" in wakeline("status", code=None).stdout)
            wakeline.create("in 1s", "--command", "echo boxed", job_id="boxed")
            until(lambda: [run.waiting_for for run in wakeline.runs("boxed")] == ["image"])
            assert wakeline.run_once("--command", "echo free", "--runtime", "host")["stdout"] == "free\n"
            gate.close()
            assert until(lambda: wakeline.runs("boxed", "succeeded"), 200)[0].attempt == 1
            until(lambda: "job image" not in wakeline("status", code=None).stdout)
        finally:
            images.remove(job_image_tag())


@pytest.mark.slow
def test_a_scheduled_run_waits_in_the_queue_until_its_container_starts(wakeline):
    with Neighbours() as neighbours:
        name = neighbours.create()
        wakeline.configure(f"sandbox: {{runtime: host, allow_exec: [{name}]}}")
        wakeline.up()
        wakeline.create("in 1s", "--container", name, "--user", "daemon", "--command", "id -un")
        until(lambda: [run.waiting_for for run in wakeline.runs("job")] == ["container"])
        assert "is not ready" in wakeline("status", code=None).stdout
        assert "is not ready" in wakeline("doctor", code=1).stdout
        neighbours.docker("start", name)
        (run,) = until(lambda: wakeline.runs("job", "succeeded"))
        assert (run.stdout, run.attempt) == ("daemon\n", 1)
        until(lambda: not wakeline.store.outages.known())


@pytest.mark.slow
@pytest.mark.timeout(1500)
def test_the_stack_dumps_another_projects_database_and_archives_its_volume():
    require_compose()
    with Stack(uid=1234) as stack:
        # Another test builds the stack's image at the same time.
        image = stack.env["WAKELINE_IMAGE"] = images.new_name()
        project, file = images.new_name(), stack.folder / "shop.yml"
        file.write_text(SHOP.format(image=require_postgres()))
        shop = ("--project-name", project, "--file", file)
        try:
            stack.compose(*shop, "up", "-d", "--wait")
            stack.compose("up", "-d", "--build", "--wait")
            allowed = f"allow_exec: [{project}/db], allowed_volumes: [{project}_data], allow_root: true"
            (stack.home / "config.yaml").write_text(f"sandbox: {{labels: true, {allowed}}}")
            until(lambda: json.loads(stack.wakeline("cron", "list", "--json").stdout))
            assert "database dump complete" in stack.wakeline("cron", "run", "dump", "--wait").stdout

            flags = ("--user", "root", "--mount", f"volume:{project}_data:/data")
            command = "tar -czf data.tgz -C /data . && tar -tzf data.tgz"
            stack.wakeline("cron", "create", "@daily", "--id", "archive", *flags, "--command", command)
            assert "PG_VERSION" in stack.wakeline("cron", "run", "archive", "--wait").stdout

            stack.compose(*shop, "down", "--volumes")
            until(lambda: len(json.loads(stack.wakeline("cron", "list", "--json").stdout)) == 1, 120)
        finally:
            stack.compose(*shop, "down", "--volumes")
            images.remove(image)
