"""Finding the engine, losing it, and building the job image."""

import hashlib
import json
import socket
from contextlib import closing

import pytest

from tests.support import images
from tests.support.engine import TEST_IMAGE, require_engine
from tests.support.relay import engine_relay
from tests.support.sandbox import Rig, wait_until
from wakeline.common.errors import WakelineError
from worker.sandbox.image import build_job_image, engine_version, has_image, job_image_tag


@pytest.fixture
def relay(monkeypatch):
    with engine_relay() as relay:
        monkeypatch.setenv("DOCKER_HOST", relay.address)
        yield relay


@pytest.fixture
def rig(relay, tmp_path):
    with closing(Rig("container", tmp_path)) as rig:
        yield rig


def test_no_engine_is_named_with_its_address(tmp_path, monkeypatch):
    monkeypatch.setenv("DOCKER_HOST", "unix:///no/such/engine")
    for call in (engine_version, build_job_image, lambda: has_image(None)):
        with pytest.raises(WakelineError, match=r"at unix:///no/such/engine: .*No such file.*Start Docker"):
            call()


def test_an_engine_that_never_answers_is_given_up(monkeypatch):
    monkeypatch.setattr("worker.sandbox.engine._GREETING_SECONDS", 0.2)
    with socket.create_server(("127.0.0.1", 0)) as mute:
        monkeypatch.setenv("DOCKER_HOST", f"tcp://127.0.0.1:{mute.getsockname()[1]}")
        with pytest.raises(WakelineError, match="timed out"):
            engine_version()


def test_the_current_docker_context_is_used(relay, tmp_path, monkeypatch):
    meta = tmp_path / "contexts" / "meta" / hashlib.sha256(b"colima").hexdigest()
    meta.mkdir(parents=True)
    endpoint = {"Host": relay.address, "SkipTLSVerify": False}
    (meta / "meta.json").write_text(
        json.dumps({"Name": "colima", "Metadata": {}, "Endpoints": {"docker": endpoint}})
    )
    (tmp_path / "config.json").write_text('{"currentContext": "colima"}')
    monkeypatch.setenv("DOCKER_CONFIG", str(tmp_path))
    monkeypatch.delenv("DOCKER_HOST")
    monkeypatch.delenv("DOCKER_CONTEXT", raising=False)
    relay.open()
    assert engine_version()
    assert relay.requests
    monkeypatch.setenv("DOCKER_CONTEXT", "misspelt")
    with pytest.raises(WakelineError, match="misspelt does not exist"):
        engine_version()


def test_runs_fail_while_the_engine_is_away_and_work_once_it_is_back(rig, relay):
    assert "No Docker engine answers" in rig.run("echo early >>log").cause
    relay.open()
    run = rig.start(f"echo cut >>log; {rig.nap}")
    wait_until(rig.nappers)
    assert rig.run("true").status == "succeeded"  # leaves an idle container, which dies too
    relay.close()
    assert run.result().status == "failed"
    assert "Docker engine" in rig.run("echo away >>log").cause
    assert not rig.sandbox.sweep(rig.worker)
    assert rig.sandbox.sweep("a-worker-that-had-no-container")
    relay.open()
    assert rig.run("echo back >>log").status == "succeeded"
    assert (rig.cwd / "log").read_text().split() == ["cut", "back"]
    folders = rig.state / rig.worker / "containers"
    wait_until(lambda: rig.sandbox.tidy() or len(list(folders.iterdir())) == len(rig.containers()) == 1)


def test_a_warm_run_makes_no_call_to_the_engine(rig, relay, monkeypatch):
    monkeypatch.setattr("worker.sandbox.container.image_resolver._FRESH_SECONDS", 600)
    relay.open()
    rig.run("true")
    before = relay.requests
    assert [rig.run("echo hi").text for _ in range(10)] == ["hi"] * 10
    assert relay.requests == before > 0


def test_a_base_that_cannot_be_pulled_is_named(monkeypatch):
    require_engine()
    monkeypatch.setenv("WAKELINE_BASE_IMAGE", images.MISSING_IMAGE)
    assert not has_image(None)
    with pytest.raises(WakelineError, match=f"{images.MISSING_IMAGE} could not be pulled.*sandbox.image"):
        build_job_image()


def test_a_failed_build_gives_its_last_words(monkeypatch):
    require_engine()
    with images.built("rm /usr/bin/apt-get") as base:
        monkeypatch.setenv("WAKELINE_BASE_IMAGE", base)
        with pytest.raises(WakelineError, match="apt-get: not found"):
            build_job_image()


@pytest.mark.slow
def test_the_first_run_builds_the_job_image_with_its_tools(tmp_path, monkeypatch):
    require_engine()
    # A tag of its own gives a job image of its own, which other tests neither find nor lose.
    base = images.new_name()
    images.tag(TEST_IMAGE, base)
    monkeypatch.setenv("WAKELINE_BASE_IMAGE", base)
    try:
        with closing(Rig("container", tmp_path)) as rig:
            assert not has_image(None)
            tools = (
                "for tool in bash python python3 git curl jq rsync; do $tool --version; done; ssh -G example"
            )
            assert "\nuser " in rig.run(f"set -e; {tools}", image=None).text
        assert has_image(None)
        assert build_job_image() == job_image_tag()
    finally:
        images.remove(job_image_tag())
        images.remove(base)
