"""How compose's `beat` container follows its services."""

import os
from threading import Event

import pytest

from console.up import shared_container
from console.up.child import Child
from console.up.shared_container import ServiceWatch, watch_threads
from tests.support.waiting import until
from wakeline.common.errors import WakelineError


@pytest.fixture
def child(tmp_path):
    child = Child("beat", lambda: ["sleep", "600"], tmp_path, os.environ, tmp_path)
    child.start()
    yield child
    child.stop(0)


def test_a_service_counts_as_working_only_once_it_says_so(tmp_path):
    watch = ServiceWatch("beat", tmp_path / "health")
    assert watch.look() == "the beat shows no sign of life"
    for state in ("Redis is full", "working"):
        (tmp_path / "health-beat").write_text(f"7 {state}\n")
        assert [watch.look(), watch.look()] == [state, state]


def test_a_thread_that_hangs_ends_the_shared_process(tmp_path, monkeypatch):
    monkeypatch.setattr(shared_container, "HUNG_SECONDS", 0)
    with pytest.raises(WakelineError, match="the beat has not worked"):
        watch_threads(tmp_path / "health", None, Event())
    assert "the beat shows no sign of life" in (tmp_path / "health").read_text()


def test_a_process_that_hangs_is_killed_and_started_again(child, tmp_path, monkeypatch):
    hung, watch = child.process, ServiceWatch("beat", tmp_path / "health")
    with monkeypatch.context() as patch:
        patch.setattr(shared_container, "HUNG_SECONDS", 0)
        watch.keep_working(child)

    def has_new_process():
        watch.keep_working(child)
        return child.process not in (None, hung)

    until(has_new_process)
    assert not hung.is_running()
