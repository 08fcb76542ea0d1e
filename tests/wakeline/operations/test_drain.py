import pytest

from wakeline.common.errors import NotFound
from wakeline.model.heartbeats import Service
from wakeline.operations import workers
from wakeline.operations.status import read_status
from worker.machine.stable_id import StableWorkerId


def join(rig, worker, seat, machine="nas"):
    service = Service(
        id=worker, kind="worker", machine=machine, pid=1, version="1", seat=seat, queues=["default"]
    )
    rig.store.services.heartbeat(service)
    return rig.store.services.follow_drain(seat, worker)


def test_a_drained_worker_finishes_its_run_and_leaves_the_next_to_another(rig):
    rig.create(overlap="allow")
    join(rig, "w1", "one"), join(rig, "w2", "two")
    rig.by_hand()
    running = rig.claim(worker="w1")
    (drained,) = workers.set_drained(rig.context, "w1", True)
    assert (drained.state, drained.drained) == ("draining", True)

    second = rig.by_hand()
    assert rig.claim(worker="w1") is None
    assert rig.finish(running)
    rig.tick(0.25)
    assert rig.claim(worker="w2").id == second
    assert rig.statuses() == ["succeeded", "running"]


def test_the_watchers_of_a_drained_worker_do_not_count_as_unchecked(rig):
    rig.create("file log.txt")
    join(rig, "w1", "one")
    workers.set_drained(rig.context, "w1", True)
    assert [text for text in read_status(rig.context).warnings if "nobody checks" in text] == []


def test_a_drain_outlasts_a_restart_and_status_says_how_to_end_it(rig):
    rig.create()
    join(rig, "w1", "one")
    workers.set_drained(rig.context, "nas", True)
    rig.wait(60)
    assert join(rig, "w2", "one")
    rig.by_hand()
    assert rig.claim(worker="w2") is None
    assert any("`wakeline worker resume nas`" in problem for problem in read_status(rig.context).problems)

    assert [worker.state for worker in workers.set_drained(rig.context, "nas", False)] == ["working"]
    rig.tick(0.25)
    assert rig.claim(worker="w2").status == "running"


def test_a_forgotten_drain_is_told_once_runs_wait(rig, webhook):
    rig.configure(f"delivery: {{home: '{webhook.target}'}}")
    rig.create()
    join(rig, "w1", "one")
    workers.set_drained(rig.context, "w1", True)
    rig.by_hand()
    rig.audit(620, each=lambda: join(rig, "w1", "one"))
    assert "Worker w1 is drained" in webhook.texts()[0]


def test_an_unknown_worker_is_named(rig):
    join(rig, "w1", "one")
    with pytest.raises(NotFound, match=r"no worker or machine 'nass'\. Did you mean 'nas'"):
        workers.set_drained(rig.context, "nass", True)


def test_a_silent_worker_is_missing_until_another_takes_its_stable_id(rig):
    join(rig, "w1", "one")
    assert rig.store.services.missing_workers() == []
    rig.wait(60)
    assert [worker.id for worker in rig.store.services.missing_workers()] == ["w1"]
    join(rig, "w2", "one")
    assert rig.store.services.missing_workers() == []


def test_workers_of_one_home_have_stable_ids_of_their_own(rig):
    first, second = StableWorkerId(rig.home, ["a", "b"]), StableWorkerId(rig.home, ["a", "b"])
    assert first.name != second.name
    first.leave()
    assert StableWorkerId(rig.home, ["c"]).name != first.name
    assert StableWorkerId(rig.home, ["b", "a"]).name == first.name
