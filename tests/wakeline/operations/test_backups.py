"""Backups and restores."""

import io
import tarfile
from datetime import timedelta

import pytest

from tests.support.rig import START, outcomes
from wakeline.common.errors import BadInput, WakelineError
from wakeline.config.home import Home
from wakeline.model.heartbeats import Service
from wakeline.model.targets import LOCAL
from wakeline.operations import backups, jobs, outbox
from wakeline.operations.incoming import raise_event, receive_message
from wakeline.operations.status import read_status
from wakeline.store import Store, format
from wakeline.store.archive import read_archive
from wakeline.store.dump import load_dump


@pytest.fixture
def file(tmp_path):
    return tmp_path / "backup.tar.gz"


def restore(rig, file, home=None, force=True):
    return backups.restore_backup(home or rig.home, rig.url, file, force=force)


def test_a_restore_brings_back_jobs_history_chats_and_files(rig, file, tmp_path):
    rig.create(env={"A": "é"}, silent=False, dedup="24h")
    rig.create("0 9 * * *", id="paused")
    jobs.set_paused(rig.context, "paused", True)
    rig.result("第一\0行")
    receive_message(rig.context, LOCAL, "1", "Ada", "hello", None)
    (rig.profile.scripts / "a.sh").write_text("date")
    (rig.profile.scripts / "a.sh").chmod(0o750)
    (rig.profile.scripts / "link").symlink_to("a.sh")
    rig.profile.env_file.write_text("KEY=secret")
    before = (jobs.list_jobs(rig.context), rig.runs(), rig.store.chats.transcript("default", "local"))
    backups.back_up(rig.home, file)
    assert file.stat().st_mode & 0o077 == 0

    rig.reset()
    new = Home(tmp_path / "new")
    new.make_folders()
    restore(rig, file, new, force=False)
    assert (jobs.list_jobs(rig.context), rig.runs(), rig.store.chats.transcript("default", "local")) == before
    assert outcomes(rig.result("第一\0行")) == [("suppressed", "duplicate")]
    scripts = new.root / "scripts"
    assert ((scripts / "link").read_text(), (scripts / "a.sh").stat().st_mode & 0o777) == ("date", 0o750)
    assert (new.root / ".env").read_text() == "KEY=secret" and len(list(new.root.rglob("*.md"))) == 1


def test_a_restore_repeats_no_work_and_resends_no_message(rig, webhook, file):
    speaks = {"deliver": webhook.target, "silent": False}
    rig.create("every 10m", overlap="allow", catch_up="all", retries=3, **speaks)
    rig.create("in 30m", id="once", **speaks)
    rig.create("event x", id="watcher", **speaks)
    rig.create("@reboot", id="boot")
    webhook.answer = lambda post: 502
    rig.result("waiting in the outbox")
    for _ in range(3):
        rig.by_hand()
    rig.finish(rig.claim(), "not yet decided")
    rig.claim()
    raise_event(rig.context, "x", "")
    backups.back_up(rig.home, file)

    rig.reset()
    rig.wait(3600 + 60)
    webhook.answer = lambda post: 200
    counts = restore(rig, file).restored
    assert vars(counts) == {"jobs": 4, "cancelled_runs": 2, "dead_messages": 1, "skipped_slots": 7}
    assert rig.store.jobs.fire_boot("box", "new", 600, ["default"]) == []
    for _ in range(3):
        rig.tick(after=60), rig.bridge()
    assert (rig.broker, webhook.posts) == ([], [])
    assert rig.statuses() == ["succeeded", "succeeded", "cancelled", "cancelled", "skipped:restored"]
    assert (rig.statuses("once"), rig.job("once").state) == (["skipped:restored"], "completed")

    rig.tick(after=360)
    assert rig.claim().scheduled_at == START + timedelta(minutes=70)
    assert raise_event(rig.context, "x", "") == 1
    outbox.retry_message(rig.context, rig.runs()[0].deliveries[0].message_id)
    rig.bridge(after=120)
    assert webhook.texts() == ["waiting in the outbox"]


def test_a_restore_replaces_nothing_unasked_and_saves_what_it_replaces(rig, file):
    backups.back_up(rig.home, file)
    rig.create()
    rig.service_runtime.heartbeat()
    with pytest.raises(WakelineError, match=r"services are running \(bridge on .+\)"):
        restore(rig, file)
    rig.wait(60)
    with pytest.raises(WakelineError, match="--force"):
        restore(rig, file, force=False)
    replaced = restore(rig, file).replaced
    assert rig.job() is None
    rig.wait(1)
    restore(rig, replaced)
    assert rig.job() is not None


@pytest.mark.parametrize("damage", ["cut", "text", "home/../../escaped", "home/state/redis.url"])
def test_a_damaged_backup_changes_nothing(rig, file, damage):
    backups.back_up(rig.home, file)
    rig.create()
    if "/" in damage:
        with tarfile.open(file) as whole:
            member, data = whole.getmember("store.json"), whole.extractfile("store.json").read()
        with tarfile.open(file, "w:gz") as tar:
            tar.addfile(member, io.BytesIO(data))
            tar.addfile(tarfile.TarInfo(damage))
    else:
        file.write_bytes(file.read_bytes()[:-200] if damage == "cut" else b"hello")
    with pytest.raises(BadInput, match="not a whole Wakeline backup"):
        restore(rig, file)
    assert rig.job() is not None


def test_an_interrupted_restore_is_refused_by_services_and_can_be_run_again(rig, file):
    rig.create()
    backups.back_up(rig.home, file)
    load_dump(rig.store.connection, read_archive(file))
    with pytest.raises(format.WrongFormat, match="Run `wakeline restore` again"):
        Store.of(rig.home)
    restore(rig, file, force=False)
    assert Store.of(rig.home).jobs.count("default") == 1


def test_the_store_is_backed_up_before_a_migration_and_an_old_backup_is_migrated(rig, monkeypatch):
    rig.create()
    first, seen = format.FORMAT, []
    monkeypatch.setattr(format, "FORMAT", first + 1)
    monkeypatch.setitem(
        format.MIGRATIONS, first, lambda _: seen.append(len(list(rig.home.backups.iterdir())))
    )
    Store.of(rig.home)
    (saved,) = rig.home.backups.iterdir()
    assert (seen, read_archive(saved).format) == ([1], first)
    restore(rig, saved)
    assert (len(seen), Store.of(rig.home).jobs.count("default")) == (2, 1)


def test_status_flags_a_service_of_another_version(rig):
    rig.store.services.heartbeat(Service(id="old", kind="worker", machine="m", pid=1, version="0.0.1"))
    assert any(
        warning.startswith("Versions differ (0.0.1, ") for warning in read_status(rig.context).warnings
    )
