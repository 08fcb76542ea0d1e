"""The backups of `backups.every`, and how the owner hears that they have failed or stopped."""

from threading import Event

import pytest

from beat.backups import Backups
from tests.support.audited import GRACE
from tests.support.small_disk import small_disk
from wakeline.operations.status import read_status
from wakeline.runtime.snapshots import write_snapshot
from wakeline.store.archive import read_archive


@pytest.fixture
def backups(rig):
    return Backups(rig.home, rig.store, Event())


@pytest.fixture
def _quickly(monkeypatch):
    """Saves the start of a process for each backup, in the tests that are about when one is made."""
    monkeypatch.setattr(Backups, "_write", lambda self, path, settings: path.write_text("backup") > 0)


def made(folder):
    return sorted(path.name[len("auto-12345678-") :] for path in folder.glob("auto-*"))


def test_a_backup_holds_the_store_and_only_its_owner_can_read_it(rig, backups):
    rig.create()
    rig.configure("backups: {every: 1d}")
    backups.look()
    (path,) = rig.home.backups.iterdir()
    assert any(name.endswith(":job:job") for name, *_ in read_archive(path).keys)
    assert path.stat().st_mode & 0o777 == 0o600
    assert read_status(rig.context).last_backup_at == rig.now


@pytest.mark.usefixtures("_quickly")
def test_they_come_in_time_and_only_the_oldest_of_them_are_removed(rig, backups, tmp_path):
    folder = tmp_path / "nas"
    folder.mkdir()
    others = [folder / "mine.tar.gz", folder / "auto-otherone-2001-01-01_00-00-00Z.tar.gz"]
    for path in others:
        path.touch()
    rig.configure(f"backups: {{every: 1h, keep: 2, folder: {folder}}}")
    for seconds in (0, 3599, 1, 5 * 3600):
        rig.wait(seconds)
        Backups(rig.home, rig.store, Event()).look()  # a restart changes nothing
    assert made(folder)[1:] == ["2091-01-01_08-00-00Z.tar.gz", "2091-01-01_13-00-00Z.tar.gz"]
    assert all(path.exists() for path in others)

    rig.wait(-86400)  # the clock is set back
    backups.look()
    assert len(made(folder)) == 4


@pytest.mark.usefixtures("_quickly")
def test_a_failure_is_told_once_and_so_is_its_end(rig, audited, backups, tmp_path):
    audited.configure(more=f"backups: {{every: 1d, folder: {tmp_path / 'nas'}}}")
    rig.audit(GRACE, each=lambda: (backups.look(), audited.work()))
    (told,) = audited.told
    assert "backup has failed" in told and "mount its disk" in told
    (tmp_path / "nas").mkdir()
    rig.audit(2 * GRACE, each=lambda: (backups.look(), audited.work()))
    assert len(audited.told) == 2 and "All clear" in audited.told[1] and len(made(tmp_path / "nas")) == 1


@pytest.mark.usefixtures("_quickly")
def test_backups_that_stop_are_told_unless_they_were_turned_off(rig, audited, backups):
    audited.configure(more="backups: {every: 1m}")
    backups.look()
    audited.pass_time(60 + 2 * GRACE)
    assert audited.found() == [("backup", None)] and "has not been made" in audited.told[0]
    audited.configure()
    backups.look()
    assert audited.found() == []


@pytest.mark.usefixtures("_quickly")
@pytest.mark.parametrize(
    ("section", "cause"),
    [
        ("backups: {every: 1m, keep: 1, folder: copies}", "is in the home"),
        ("backups: {every: 1m, kep: 30}", "Did you mean 'keep'"),
        ("backups: {every: dayly}", "backups.every"),
        ("backup: {every: 1m}", "Did you mean 'backups'"),
    ],
)
def test_a_mistake_is_a_finding_and_removes_nothing(rig, backups, section, cause):
    rig.configure("backups: {every: 1m}")
    backups.look()
    rig.configure(section)
    rig.wait(60)
    backups.look()
    (finding,) = rig.findings()
    assert cause in finding.text and made(rig.home.backups) == ["2091-01-01_07-00-00Z.tar.gz"]


@pytest.mark.usefixtures("_quickly")
def test_an_emptied_redis_does_not_push_the_good_ones_out(rig, backups):
    rig.create()
    write_snapshot(rig.home, rig.store)
    rig.configure("backups: {every: 1m, keep: 1}")
    backups.look()
    rig.reset()
    rig.wait(60)
    backups.look()
    assert made(rig.home.backups) == ["2091-01-01_07-00-00Z.tar.gz"]
    assert "lost this home's jobs" in rig.store.backups.get().error


@pytest.mark.slow
def test_a_full_disk_is_named_and_tried_again_later(rig, backups, tmp_path):
    (tmp_path / "disk").mkdir()
    with small_disk(tmp_path / "disk") as disk:
        disk.fill()
        rig.configure(f"backups: {{every: 1d, folder: {tmp_path / 'disk'}}}")
        backups.look()
        assert "No space left" in rig.findings()[0].text
        disk.free()
        backups.look()
        assert made(tmp_path / "disk") == []
        rig.wait(900)
        backups.look()
        assert len(made(tmp_path / "disk")) == 1 and rig.findings() == []
