"""How compose's `beat` container follows its services."""

import os

import pytest

from console.up import shared_container
from console.up.child import Child
from console.up.shared_container import ServiceWatch
from tests.support.waiting import until


@pytest.fixture
def child(tmp_path):
    child = Child("beat", lambda: ["sleep", "600"], tmp_path, os.environ, tmp_path)
    child.start()
    yield child
    child.stop(0)


def test_a_service_counts_as_working_only_once_it_says_so(child, tmp_path):
    health = tmp_path / "health"
    watch = ServiceWatch(child, health)
    assert watch.look() == "the beat shows no sign of life"
    for state in ("Redis is full", "working"):
        health.write_text(f"7 {state}\n")
        assert [watch.look(), watch.look()] == [state, state]


def test_a_service_that_hangs_is_killed_and_started_again(child, tmp_path, monkeypatch):
    hung, watch = child.process, ServiceWatch(child, tmp_path / "health")
    with monkeypatch.context() as patch:
        patch.setattr(shared_container, "HUNG_SECONDS", 0)
        watch.look()
    until(lambda: watch.look() and child.process not in (None, hung))
    assert not hung.is_running()
