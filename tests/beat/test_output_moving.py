"""Output leaves Redis, and everything that reads it still gets all of it."""

import tarfile

from beat.file_pruning import prune_files
from tests.support.logs import LINES, logged_run, move_outputs
from wakeline.model.runs import Chunk
from wakeline.operations import runs
from wakeline.operations.backups import back_up
from wakeline.store.attempts import Lease
from wakeline.store.keys import key

TEXT = LINES[:20_000].rstrip() + "中" * 200


def stored_bytes(rig, run):
    return sum(rig.redis.memory_usage(name, samples=0) for name in rig.redis.keys(f"*{run.id}*"))


def test_a_moved_run_keeps_its_public_values_and_little_in_redis(rig):
    rig.create()
    run = logged_run(rig)
    move_outputs(rig)
    assert stored_bytes(rig, run) < 4000
    assert runs.get_run(rig.context, run.id).public() == run.public()
    assert not rig.redis.exists(key("large_outputs"))


def test_a_reply_that_differs_from_stdout_is_moved_too(rig):
    rig.create()
    for output in (TEXT[::-1], "", TEXT):
        run = rig.result(TEXT, output=output, stderr="short")
        move_outputs(rig)
        assert stored_bytes(rig, run) < 4000
        assert runs.get_run(rig.context, run.id).public() == run.public()


def test_output_stays_until_the_bridge_has_decided(rig):
    rig.create()
    rig.by_hand()
    rig.finish(rig.claim(), TEXT)
    move_outputs(rig)
    assert rig.runs()[0].stdout == TEXT


def test_a_starting_beat_finds_the_runs_of_an_earlier_release(rig):
    rig.create()
    run = rig.result(TEXT)
    rig.redis.delete(key("large_outputs"))
    move_outputs(rig)
    assert stored_bytes(rig, run) < 4000


def test_a_late_result_replaces_the_moved_output_of_a_lost_run(rig):
    rig.create()
    rig.by_hand()
    run = rig.claim()
    rig.store.attempts.renew({Lease.of(run): [Chunk(stream="stdout", text=TEXT)]})
    rig.tick(11)
    rig.bridge()
    move_outputs(rig)
    assert rig.runs()[0].output_file
    rig.finish(run, "done")
    assert runs.get_run(rig.context, run.id).stdout == "done"


def test_context_from_gets_all_of_it(rig, agent):
    rig.create(id="source")
    rig.result(TEXT[:6000], job_id="source")
    move_outputs(rig)
    agent.create(context_from=["source"])
    agent.run("Fine.")
    assert "line 300\\n" in str(agent.model.requests[0])


def test_a_second_look_quotes_as_much_as_a_first(rig, webhook):
    rig.create(deliver=webhook.target)
    long_lines = "".join(f"<{number}> {'x' * 70}\n" for number in range(100))
    for code in (1, 0, 1):
        rig.result(code=code, stderr=long_lines)
    move_outputs(rig)
    assert len(webhook.texts()) == 2
    rig.tick(3599)
    rig.bridge(86400)
    assert "<86>" in webhook.texts()[2]


def test_a_record_that_is_written_late_has_all_of_it(rig):
    rig.create()
    run = rig.result(TEXT)
    move_outputs(rig)
    rig.store.events.set_recorded("default", run.id, False)
    rig.reader.records.write_missing()
    assert TEXT in next(rig.profile.records.glob("job/*.md")).read_text()


def test_a_backup_holds_the_output_and_not_the_log(rig, tmp_path_factory):
    rig.create()
    logged_run(rig)
    move_outputs(rig)
    path = tmp_path_factory.mktemp("backups") / "backup.tar.gz"
    back_up(rig.home, path)
    with tarfile.open(path) as tar:
        (name,) = [name for name in tar.getnames() if "cron/files/job/" in name]
    assert "-output-" in name


def test_the_file_goes_with_its_run(rig):
    rig.create()
    run = rig.result(TEXT)
    move_outputs(rig)
    rig.redis.delete(key("run", "default", run.id))
    prune_files(rig.profile, rig.store)
    assert not list(rig.profile.files.glob("*/*"))


def test_a_missing_file_leaves_the_excerpt_and_a_note(rig):
    rig.create()
    run = rig.result(TEXT)
    move_outputs(rig)
    next(rig.profile.files.glob("*/*")).unlink()
    found = runs.get_run(rig.context, run.id)
    assert found.stdout.startswith("[...") and found.stdout.endswith("中") and "excerpt" in found.notes[0]
