"""A folder for attachments passes to a later run only if nothing of the earlier one can be in it."""

import os

import pytest

from worker.sandbox.host.spare_folders import SpareFolders

USES = {
    "a file": lambda path: (path / "file").touch(),
    "other rights": lambda path: path.chmod(0o711),
    "removed": lambda path: path.rmdir(),
}


@pytest.fixture
def folders():
    return SpareFolders()


@pytest.mark.parametrize(("audience", "is_reused"), [("chat", True), ("other chat", False)])
def test_an_unused_folder_goes_to_the_next_run_with_its_audience(folders, tmp_path, audience, is_reused):
    first = folders.lend(tmp_path / "first", "chat")
    inode = first.path.stat().st_ino
    assert folders.give_back(first)
    assert not (tmp_path / "first").exists()
    assert (folders.lend(tmp_path / "second", audience).path.stat().st_ino == inode) == is_reused


@pytest.mark.parametrize("use", USES.values(), ids=USES)
def test_a_used_folder_is_not_taken_back(folders, tmp_path, use):
    folder = folders.lend(tmp_path / "first", "chat")
    use(folder.path)
    assert not folders.give_back(folder)


@pytest.mark.parametrize("use", USES.values(), ids=USES)
def test_what_happens_to_a_spare_folder_does_not_reach_the_next_run(folders, tmp_path, use):
    first = folders.lend(tmp_path / "first", "chat")
    mode = first.path.stat().st_mode
    folders.give_back(first)
    use(first.path)
    second = folders.lend(tmp_path / "second", "chat").path
    assert (os.listdir(second), second.stat().st_mode, os.listdir(tmp_path)) == ([], mode, ["second"])


def test_clearing_removes_only_the_spare_folders(folders, tmp_path):
    spare, _ = (folders.lend(tmp_path / name, "chat") for name in ("spare", "lent"))
    folders.give_back(spare)
    folders.clear()
    assert os.listdir(tmp_path) == ["lent"]
