from collections import Counter
from threading import Event

import pytest

from tests.support.waiting import until
from tests.support.watching import Watching
from wakeline.common.errors import StoreUnavailable
from wakeline.store.connection import Connection
from worker.watchers import file


@pytest.fixture
def watching(rig, monkeypatch):
    with Watching(rig, monkeypatch) as made:
        yield made


def have_baselines(watching):
    return all(watched.baseline for watched in watching.rig.store.watchers.of_queues(["default"]))


def test_unchanged_files_cost_a_stat_each_and_one_line_makes_one_change(watching, monkeypatch):
    watching.rig.configure("pulse: {tick: 0.1}")
    for n in range(200):
        watching.append("", f"log{n}")
        watching.create(f"file log{n} matching ERROR", id=f"job{n}")
    used, stamp, opened = Counter(), file._stamp, file.opened
    until(lambda: stamp(watching.folder / "log199"))  # a file that has just changed is read twice
    with watching.loop():
        until(lambda: have_baselines(watching))
        monkeypatch.setattr(file, "_stamp", lambda path: used.update(["stat"]) or stamp(path))
        monkeypatch.setattr(file, "opened", lambda path: used.update(["open"]) or opened(path))
        until(lambda: used["stat"] > 600)
        assert used["open"] == 0
        watching.append("ERROR\n", "log7")
        until(lambda: watching.changes)
    assert [change.lines for change in watching.changes] == [["ERROR"]]
    assert watching.rig.store.watchers.hold("another", ["default"]).queues == ("default",)


def test_hung_checks_hold_up_no_other(watching, monkeypatch):
    mended, stamp = Event(), file._stamp
    watching.callback(mended.set)
    monkeypatch.setattr(file, "_stamp", lambda path: mended.wait() if path.endswith(".nfs") else stamp(path))
    watching.site.open.clear()
    watching.create(f"url {watching.site.url}", id="page")
    for n in range(40):
        watching.create(f"file {n}.nfs", id=f"hung{n}")
    with watching.loop():
        until(lambda: watching.site.requests)
        watching.create("file log matching ERROR every 50ms")
        until(lambda: watching.watched().baseline)
        watching.append("ERROR\n")
        until(lambda: watching.changes)
        assert watching.watched("hung0").baseline is None


def test_a_new_watcher_leaves_the_others_their_rhythm(watching):
    watching.create(f"url {watching.site.url}")
    with watching.loop():
        until(lambda: have_baselines(watching))
        watching.create(f"url {watching.site.url}/second", id="second")
        until(lambda: have_baselines(watching))
    assert [request.path for request in watching.site.requests] == ["/", "/second"]


def test_a_change_outlasts_an_outage(watching, monkeypatch):
    watching.create("file log matching ERROR every 50ms")
    call, failed = Connection.call, []

    def failing(connection, name, **args):
        if (name == "report_change" or failed) and len(failed) < 4:
            failed.append(name)
            raise StoreUnavailable("Redis is away")
        return call(connection, name, **args)

    with watching.loop():
        until(lambda: have_baselines(watching))
        monkeypatch.setattr(Connection, "call", failing)
        watching.append("ERROR 1\n")
        until(lambda: watching.changes)
        watching.append("ERROR 2\n")
        until(lambda: len(watching.changes) > 1)
    assert [change.lines for change in watching.changes] == [["ERROR 1"], ["ERROR 2"]]
