"""A run's whole output, from its command into its log, and back to whoever reads or follows it."""

import gzip
import hashlib

import pytest

from beat.file_pruning import prune_files
from tests.support.logs import LINES, Printing, logged_run, move_outputs, printed, text_of
from tests.support.waiting import until
from tests.wakeline.runtime.test_run_files import beat
from wakeline.config.home import Home
from wakeline.operations import runs
from wakeline.operations.context import Context
from wakeline.operations.files import open_file
from wakeline.operations.following import OutputReader
from wakeline.operations.searching import SearchQuery, search
from wakeline.runtime import file_folder


def log_path(rig):
    (path,) = rig.profile.files.glob("*/*.log.gz")
    return path


def follow(rig, reader, run):
    run = runs.get_run(rig.context, run.id)
    return list(reader.read(run, last=run.finished))


def test_the_log_is_a_masked_gzip_file_of_all_output(rig, agent):
    rig.profile.env_file.write_text("API_TOKEN=line 25000\n")
    rig.create(command="seq -f 'line %.0f' 50000")
    run = agent.run()
    with open_file(rig.context, run, run.log) as file:
        data = file.read()
    assert gzip.decompress(data).decode() == printed(rig, run) == LINES.replace("line 25000", "***")
    assert run.public()["files"] == [
        {
            "name": f"{run.id}.log.gz",
            "type": "application/gzip",
            "size": len(data),
            "sha256": hashlib.sha256(data).hexdigest(),
            "role": "log",
        }
    ]


def test_the_log_has_all_that_verify_prints(rig, agent):
    rig.profile.env_file.write_text("API_TOKEN=line 25000\n")
    check = "seq -f 'line %.0f' 50000"
    rig.create(command="printf warning >&2", verify=check)
    run = agent.run()
    assert printed(rig, run, "stderr") == f"warning\nverify: {check}\n" + LINES.replace("line 25000", "***")


def test_a_log_is_not_sent_with_the_message(rig, webhook):
    rig.create(deliver=webhook.target, silent=False)
    assert logged_run(rig, "x" * 5000).log
    assert not webhook.posts[0].body.get("attachments")


@pytest.mark.parametrize(("size", "files"), [(4095, 0), (4096, 2)])
def test_output_under_4_kib_makes_no_file(rig, size, files):
    rig.create()
    run = logged_run(rig, "x" * size)
    move_outputs(rig)
    assert len(list(rig.profile.files.glob("*/*"))) == files
    assert printed(rig, run) == "x" * size


def test_both_streams_are_kept_in_order_with_times(rig):
    rig.create()
    printing = Printing(rig)
    written = [("stdout", "a" * 5000), ("stderr", "é"), ("stdout", "b")]
    for stream, text in written:
        printing.print(text, stream)
    pieces = list(runs.run_output(rig.context, printing.end().id, follow=False))
    assert [(piece.stream, piece.text) for piece in pieces] == written
    assert pieces[0].at <= pieces[1].at <= pieces[2].at


def test_a_follower_gets_everything_once_as_live_output_gives_way_to_the_log(rig):
    rig.create()
    printing, reader = Printing(rig), OutputReader(rig.context)
    printing.print("stärt\n")
    stale = runs.get_run(rig.context, printing.run.id)
    pieces = follow(rig, reader, stale)
    assert text_of(pieces) == "stärt\n"
    printing.print(LINES)
    pieces += reader.read(stale, last=False)
    until(lambda: pieces.extend(follow(rig, reader, stale)) or text_of(pieces).endswith("line 50000\n"))
    printing.print("end\n")
    printing.end()
    move_outputs(rig)
    assert text_of(pieces + follow(rig, reader, stale)) == f"stärt\n{LINES}end\n"


def test_each_attempt_has_its_own_log(rig):
    rig.create(retries=1)
    first, reader = Printing(rig), OutputReader(rig.context)
    first.print("first " * 1000)
    pieces = follow(rig, reader, first.run)
    first.end(code=1)
    rig.tick(3600)
    run = logged_run(rig, "second " * 1000, run=rig.claim())
    assert [log.name for log in run.logs] == [f"{run.id}.log.gz", f"{run.id}-2.log.gz"]
    assert printed(rig, run) == "second " * 1000
    assert text_of(pieces + follow(rig, reader, run)) == "first " * 1000 + "second " * 1000
    assert [match.attempt for match in search(rig.context, SearchQuery("first")).matches] == [1]


def test_a_lost_run_keeps_its_log_up_to_a_torn_block(rig):
    rig.create()
    printing = Printing(rig)
    printing.print(LINES)
    printing.close_log()
    with log_path(rig).open("ab") as file:
        file.write(log_path(rig).read_bytes()[:100])
    rig.tick(11)
    assert rig.statuses() == ["lost"]
    assert (printed(rig, printing.run), printed(rig, printing.run, "stderr")) == (LINES, "")


def test_a_log_at_its_limit_keeps_its_start_and_its_end(rig):
    rig.configure("retention: {log: 64k}")
    rig.create()
    run = logged_run(rig)
    assert printed(rig, run) == LINES[:32768] + LINES[-32768:]
    assert f"[... {len(LINES) - 65536:,} bytes cut ...]" in printed(rig, run, "stderr")
    assert "Raise `retention.log`" in run.notes[0]
    assert logged_run(rig, "x" * 65536).notes == ()


def test_a_full_disk_costs_the_log_and_not_the_run(rig, monkeypatch):
    monkeypatch.setattr(file_folder, "SPARE_BYTES", 2**60)
    rig.create()
    run = logged_run(rig)
    move_outputs(rig)
    assert run.status == "succeeded" and run.notes[0].startswith("The log stops early: the disk")
    assert printed(rig, run) == rig.runs()[0].stdout == run.stdout
    assert "the log stops here: the disk" in printed(rig, run, "stderr")

    monkeypatch.setattr(file_folder, "SPARE_BYTES", 0)
    move_outputs(rig)
    assert rig.runs()[0].output_file


def test_a_disk_that_fills_meanwhile_leaves_the_logs_start_and_the_results_rest(rig, monkeypatch):
    rig.create()
    printing = Printing(rig)
    printing.print("a" * 5000)
    until(lambda: printing.attempt.log.record.size)
    monkeypatch.setattr(file_folder, "SPARE_BYTES", 2**60)
    printing.print("b" * 5000)
    assert printed(rig, printing.end()) == "a" * 5000 + "b" * 5000


def test_a_run_whose_log_retention_has_removed_keeps_its_values(rig):
    rig.configure("retention: {files: 1m}")
    rig.create()
    old = logged_run(rig)
    log_path(rig).write_bytes(bytes(2**21))
    logged_run(rig)
    move_outputs(rig)
    prune_files(rig.profile, rig.store)
    assert printed(rig, old) == runs.get_run(rig.context, old.id).stdout == old.stdout
    assert "no longer kept" in printed(rig, old, "stderr")
    found = search(rig.context, SearchQuery("line 50000", run_id=old.id))
    assert (len(found.matches), found.partly_searched) == (1, [old.id])


@pytest.mark.parametrize("damage", [lambda data: data[:-9], lambda data: data[:500] + b"??" + data[502:]])
def test_a_damaged_log_says_so(rig, damage):
    rig.create()
    run = logged_run(rig)
    log_path(rig).write_bytes(damage(log_path(rig).read_bytes()))
    assert "damaged" in printed(rig, run, "stderr")
    assert printed(rig, run).endswith("line 50000\n")


@pytest.fixture
def joined(tmp_path_factory):
    home = Home(tmp_path_factory.mktemp("other"), joined=True)
    home.make_folders()
    return home.profile("default")


def test_another_machine_writes_and_reads_through_a_beat_that_comes_late(rig, joined):
    rig.create()
    printing = Printing(rig, profile=joined)
    printing.print(LINES)
    with beat(rig):
        run = printing.end()
        move_outputs(rig)
        there = Context(joined, rig.context.platforms, rig.store)
        assert text_of(runs.run_output(there, run.id, follow=False)) == printed(rig, run) == LINES
        assert runs.last_output(there, "job").output == run.stdout
    assert not joined.files.exists()


def test_a_cancelled_run_does_not_wait_for_a_beat(rig, joined):
    rig.create()
    printing = Printing(rig, profile=joined)
    printing.print(LINES)
    printing.attempt.stop("cancelled")
    assert "beat" in printing.end().notes[0]
