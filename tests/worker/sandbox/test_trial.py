"""The real container that `doctor` and the first `up` start before they say that containers work."""

import logging
from dataclasses import replace

import pytest

from console.doctor.containers import examine_containers
from console.doctor.result import guarded
from console.up.first_start import prepare_sandbox
from tests.support import images
from tests.support.engine import TEST_IMAGE, require_engine
from wakeline.config.home import Home
from worker.sandbox.container import lifecycle
from worker.sandbox.engine import Engine


class Context:
    def __init__(self, profile):
        self.profile = profile


@pytest.fixture
def profile(tmp_path, monkeypatch, caplog):
    """That of a new home. Its job image is not built, and the base for it is there."""
    require_engine()
    caplog.set_level(logging.INFO)
    monkeypatch.setenv("WAKELINE_BASE_IMAGE", TEST_IMAGE)
    monkeypatch.setattr("worker.sandbox.image.job_image_tag", images.new_name)
    home = Home(tmp_path / "home")
    home.make_folders()
    return home.profile("default")


@pytest.fixture
def blind_engine(monkeypatch):
    """The engine answers, but does not have our files, like one on another machine."""
    monkeypatch.setattr(lifecycle, "machine_path", lambda _, path: f"/no/such/folder{path}")


def doctor(profile, settings="{runtime: container}"):
    profile.config_file.write_text(f"sandbox: {settings}")
    results = guarded("docker", lambda: examine_containers(Context(profile), []))
    return {result.check: result for result in results}


def test_the_first_start_chooses_containers_once_one_has_started(profile):
    prepare_sandbox(profile)
    assert profile.sandbox.runtime == "container"
    assert not list(profile.home.state.glob("trial-*"))


def test_the_first_start_chooses_the_host_if_none_starts_and_gives_the_engines_reason(
    profile, blind_engine, caplog
):
    prepare_sandbox(profile)
    assert profile.sandbox.runtime == "host"
    assert "could not start a container" in caplog.text and "/no/such/folder" in caplog.text


def test_doctor_gives_the_engines_reason_and_a_fix(profile, blind_engine):
    result = doctor(profile)["docker"]
    assert result.status == "failed"
    assert "/no/such/folder" in result.detail and "same path" in result.fix


def test_doctor_tries_the_base_while_the_job_image_is_not_built(profile):
    results = doctor(profile)
    assert (results["docker"].status, results["image"].status) == ("ok", "failed")
    assert "started a container" in results["docker"].detail


def test_doctor_does_not_say_ok_without_an_image_to_try(profile, monkeypatch):
    monkeypatch.setenv("WAKELINE_BASE_IMAGE", images.MISSING_IMAGE)
    assert doctor(profile)["docker"].status == "warning"


@pytest.mark.slow
def test_an_image_without_any_program_for_the_trial_is_no_fault(profile):
    with images.built("rm /bin/sh /bin/true") as image:
        assert doctor(profile, f"{{image: {image}}}")["docker"].status == "ok"


def test_doctor_names_a_limit_that_the_engine_cannot_hold(profile, monkeypatch):
    info = Engine.info

    def without_cpu(engine):
        found = info(engine)
        return replace(found, controllers=found.controllers - {"cpu"})

    monkeypatch.setattr(Engine, "info", without_cpu)
    results = doctor(profile, f"{{image: {TEST_IMAGE}}}")
    assert (results["docker"].status, results["limits"].status) == ("ok", "warning")
    assert "CPUs" in results["limits"].detail
