import gzip
import os
import shutil

import pytest

from tests.support.watching import Watching


@pytest.fixture
def watching(rig, monkeypatch):
    with Watching(rig, monkeypatch) as made:
        yield made


@pytest.fixture
def log(watching):
    watching.append("ERROR old\n")
    watching.start("file log matching ERROR")
    return watching.folder / "log"


def rename(log):
    log.rename(log.with_suffix(".1"))


def copytruncate(log):
    shutil.copy(log, log.with_suffix(".1"))
    os.truncate(log, 0)


def compress(log):
    log.with_suffix(".1.gz").write_bytes(gzip.compress(log.read_bytes()))
    log.unlink()


@pytest.mark.parametrize("rotate", [rename, copytruncate, compress])
@pytest.mark.parametrize("check_between", [False, True])
def test_a_rotation_loses_and_repeats_no_line(watching, log, rotate, check_between):
    watching.append("fine\nERROR before\n")
    rotate(log)
    watching.restart()
    lines = watching.check() if check_between else []
    watching.append("ERROR after, and longer than all that was there\n")
    assert lines + watching.check() == ["ERROR before", "ERROR after, and longer than all that was there"]
    assert watching.check() == watching.troubles == []


def test_a_renamed_log_is_followed_until_there_is_a_new_one(watching, log):
    rename(log)
    assert watching.check() == []
    watching.append("ERROR late\n", "log.1")
    assert watching.check() == ["ERROR late"]


def test_a_new_log_that_starts_like_the_old_one_is_read(watching, log):
    rename(log)
    watching.append("ERROR old\n")
    assert watching.check() == ["ERROR old"]


def test_a_replacement_is_read_from_where_it_differs_or_from_its_start(watching, log):
    for text, lines in (("ERROR old\nERROR 2\n", ["ERROR 2"]), ("ERROR 3\n", ["ERROR 3"])):
        watching.append(text, "draft")
        (watching.folder / "draft").replace(log)
        assert watching.check() == lines


def test_a_line_waits_for_its_end_and_binary_data_does_no_harm(watching, log):
    watching.append(b"\xff\0\x01" * 500_000 + b"\nERROR \xc3")
    assert watching.check() == []
    watching.append(b"\xa9\x1b[0m\r\n")
    assert watching.check() == ["ERROR é"]


def test_a_flood_is_bounded_counted_and_masked(watching, log):
    watching.rig.profile.env_file.write_text("API_KEY=s3cr3t-value\n")
    watching.append(f"ERROR {'x' * 488}s3cr3t-value{'y' * 9000}\n" + f"ERROR {'z' * 99}\nfine\n" * 24_000)
    lines = watching.check()
    assert lines[0].endswith("x***yy…")
    assert (len(lines), watching.changes[0].more) == (30, 24_001 - 30)


def test_a_pattern_that_would_backtrack_for_ever_ends(watching):
    watching.start("file log matching ^(a+)+$")
    watching.append("a" * 5000 + "!\naa\n")
    assert watching.check() == ["aa"]


def test_a_file_appears_is_touched_and_is_removed(watching):
    watching.start("file log")
    watching.append("one\n")
    assert watching.check() == ["log appeared.", "+ one"]
    os.utime(watching.folder / "log", (1, 1))
    assert watching.check() == []
    (watching.folder / "log").unlink()
    assert watching.check() == ["log was removed."]


@pytest.mark.parametrize(
    ("start", "told"),
    [
        (b"a longer line\n" * 5000, ["log changed:", "+ new"]),
        (b"a longer line\n" * 50_000, ["log changed:", "+ new"]),
        (b"\0\1", ["log changed: it had 2 bytes, and has 6."]),
    ],
    ids=["long", "huge", "binary"],
)
def test_a_file_that_is_not_kept_still_says_how_it_changed(watching, start, told):
    watching.append(start)
    watching.start("file log")
    watching.append("new\n")
    assert watching.check() == told


def test_a_folder_tells_its_entries(watching):
    watching.append("", "a")
    watching.start("file .")
    (watching.folder / "a").rename(watching.folder / "b")
    assert watching.check() == ["The entries of . changed:", "- a", "+ b"]


def test_an_unreadable_path_is_reported_at_once_and_keeps_its_place(watching, log):
    rename(log)
    os.mkfifo(log)
    watching.check()
    assert "pipe" in watching.troubles[0]
    watching.restart()
    watching.check()
    log.with_suffix(".1").replace(log)
    watching.append("ERROR new\n")
    assert watching.check() == ["ERROR new"]
    assert watching.troubles[1:] == [None]


def test_the_models_watcher_follows_no_link_out_of_its_folder(watching, tmp_path):
    watching.start("file log", made_by="maker")
    (tmp_path / "diary").write_text("private\n")
    (watching.folder / "log").symlink_to(tmp_path / "diary")
    assert watching.check() == []
    assert "outside" in watching.troubles[0]
