"""The files that a job attaches, from its command to its message."""

import os
import shutil
from collections import namedtuple

import pytest

from tests.support.engine import TEST_IMAGE, require_engine
from tests.support.model import Call, Fail
from tests.support.rig import outcomes
from wakeline.operations import jobs
from wakeline.operations.files import open_file

OUT = '"$WAKELINE_ATTACHMENTS"'


@pytest.fixture(params=["host", "container"])
def sandbox(request):
    """The job fields for each runtime."""
    if request.param == "host":
        return {}
    require_engine()
    return {"runtime": "container", "image": TEST_IMAGE}


@pytest.fixture
def run_command(rig, agent, webhook):
    def run(command, **fields):
        if rig.job():
            jobs.update_job(rig.context, "job", {"command": command, **fields})
        else:
            rig.create(command=command, deliver=webhook.target, **{"silent": False, **fields})
        return agent.run()

    return run


def contents(rig, run):
    found = {}
    for file in run.files:
        with open_file(rig.context, run, file) as source:
            found[file.name] = source.read()
    return found


def test_what_a_job_writes_into_the_folder_is_attached_to_that_run_alone(
    rig, agent, run_command, webhook, sandbox
):
    run = run_command(f"printf PNG > {OUT}/chart.png", verify=f"test -s {OUT}/chart.png", **sandbox)
    assert (run.status, contents(rig, run)) == ("succeeded", {"chart.png": b"PNG"})
    assert webhook.posts[0].body["attachments"] == [
        {"name": "chart.png", "type": "image/png", "size": 3, "url": None}
    ]
    assert webhook.texts()[0].endswith(f"Get it with: wakeline runs download {run.id} chart.png")

    second = run_command(f"ls -A {OUT}", verify=None)
    assert (second.stdout, second.files, outcomes(second)) == ("", (), [("suppressed", "empty")])
    agent.sandbox.spare_folders.clear()
    assert not list(rig.home.state.glob("sandbox/*/attachments/*"))


def test_a_link_a_folder_a_pipe_and_an_empty_file_are_left_out_with_a_word(
    rig, run_command, webhook, sandbox
):
    rig.profile.env_file.write_text("KEY=a-secret-value\n")
    run = run_command(
        f"cd {OUT}; ln -s {rig.profile.env_file} a; mkdir b; touch b/x; mkfifo c; touch d; echo Done.",
        **sandbox,
    )
    assert run.files == ()
    assert webhook.texts()[0].split("\n\n") == [
        "Done.",
        "Not attached: a: it is a link. Copy the file instead.",
        "Not attached: b: it is a folder. Pack it into an archive.",
        "Not attached: c: it is not a plain file.",
        "Not attached: d: it is empty.",
    ]


def test_a_media_line_attaches_a_file_from_the_jobs_own_tmp(rig, run_command, webhook, sandbox, tmp_path):
    path = "/tmp/my chart.png" if sandbox else tmp_path / "my chart.png"
    command = (
        f"printf A > '{path}'; printf B > b.csv; echo 'Sales'; echo 'MEDIA:\"{path}\"'; echo MEDIA:b.csv"
    )
    run = run_command(command, media_lines=True, **sandbox)
    assert (run.output, run.notes) == ("Sales\n", ())
    assert contents(rig, run) == {"my chart.png": b"A", "b.csv": b"B"}
    if sandbox:
        assert run_command("ls -A /tmp | grep chart || true").stdout == ""


def test_a_container_cannot_name_a_file_of_the_machine(rig, run_command, tmp_path):
    require_engine()
    (tmp_path / "private.txt").write_text("private")
    run = run_command(
        f"echo MEDIA:{tmp_path}/private.txt", media_lines=True, runtime="container", image=TEST_IMAGE
    )
    assert run.files == ()
    assert "there is no such readable file in the job's container" in run.notes[0]


def test_a_file_that_is_named_twice_is_sent_once_and_two_of_one_name_both(rig, run_command):
    command = (
        f"echo 1 > {OUT}/a.txt; echo 2 > a.txt; echo MEDIA:$WAKELINE_ATTACHMENTS/a.txt; echo MEDIA:a.txt"
    )
    assert contents(rig, run_command(command, media_lines=True)) == {"a.txt": b"1\n", "a (2).txt": b"2\n"}


def test_without_media_lines_such_a_line_stays_text_and_gets_a_note(run_command, webhook):
    run = run_command("echo x > a.txt; echo MEDIA:a.txt")
    assert (run.files, webhook.texts()) == ((), ["MEDIA:a.txt"])
    assert "set `media_lines: true`" in run.notes[0]


@pytest.mark.parametrize(
    ("command", "why"),
    [
        ("echo MEDIA:/etc/hostname", "it is not in the job's folder"),
        ("ln -s /etc/hostname link; echo MEDIA:link", "it is not in the job's folder"),
        ("mkdir .ssh; echo x > .ssh/key; echo MEDIA:.ssh/key", "it is hidden"),
        ("echo MEDIA:../config.yaml", "it is one of Wakeline's private files"),
        ("echo MEDIA:gone.png", "it cannot be read: No such file or directory"),
    ],
)
def test_a_host_job_cannot_name_any_file(run_command, webhook, command, why):
    run = run_command(command, media_lines=True)
    assert run.files == ()
    assert why in webhook.texts()[0]


def test_the_limits_leave_out_only_what_is_beyond_them(agent, run_command):
    agent.configure("attachments: {max_files: 2, max_size: 1k}")
    run = run_command(f"cd {OUT}; echo > a; head -c 1024 /dev/zero > b; echo > c; echo > d")
    assert [file.name for file in run.files] == ["a", "c"]
    assert run.notes == (
        "Not attached: b: a run may attach only 1 KB. Raise `attachments.max_size`.",
        "Not attached: d: a run may attach only 2 files. Pack them, or raise `attachments.max_files`.",
    )


def test_writing_stops_before_the_disk_is_full(run_command, webhook, monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda _: namedtuple("usage", "free")(2**20))
    run = run_command(f"echo x > {OUT}/a.txt")
    assert (run.status, run.files) == ("succeeded", ())
    assert "has only 1 MB free" in webhook.texts()[0]


def test_a_name_is_one_printable_line_without_secrets(rig, run_command):
    rig.profile.env_file.write_text("KEY=a-secret-value\n")
    run = run_command(f"echo x > {OUT}/$'a-secret-value\\n\\xff\\e[31m.png'")
    (file,) = run.files
    assert file.name.isprintable() and "a-secret-value" not in file.name
    assert file.type == "image/png"


def test_dedup_compares_what_is_in_the_files(run_command):
    def outcome(name, text):
        return outcomes(run_command(f"echo {text} > {OUT}/{name}", dedup="change"))[0]

    assert outcome("monday.txt", "1") == ("sent", None)
    assert outcome("tuesday.txt", "1") == ("suppressed", "duplicate")
    assert outcome("tuesday.txt", "2") == ("sent", None)


def test_a_silence_marker_holds_back_the_files_too(run_command):
    assert outcomes(run_command(f"echo x > {OUT}/a.txt; echo '[SILENT]'")) == [("suppressed", "marker")]


def test_a_file_is_a_report_for_always_send(run_command):
    assert run_command(f"echo x > {OUT}/a.txt", always_send=True).status == "succeeded"


def test_a_failed_run_keeps_its_files_and_its_alert_has_none(rig, run_command, webhook):
    run = run_command(f"echo x > {OUT}/crash.log; exit 1")
    assert contents(rig, run) == {"crash.log": b"x\n"}
    assert "attachments" not in webhook.posts[0].body


def test_a_reminder_can_have_a_picture(rig, agent, webhook):
    (rig.profile.workspace / "bins.png").write_text("PNG")
    rig.create(text="Bins tonight\nMEDIA:bins.png", media_lines=True, deliver=webhook.target)
    run = agent.run()
    assert (run.output, contents(rig, run)) == ("Bins tonight\n", {"bins.png": b"PNG"})


def test_the_agent_attaches_a_file_and_is_told_of_one_that_is_missing(rig, agent, webhook, sandbox):
    agent.create(deliver=webhook.target, **sandbox)
    run = agent.run(
        Call("terminal", {"command": f"printf old > a.csv; printf B > {OUT}/b.txt"}),
        Call("attach", {"path": "a.csv"}),
        Call("terminal", {"command": f"cat {OUT}/b.txt > a.csv"}),
        Call("attach", {"path": "a.csv"}),
        Call("attach", {"path": "gone.csv"}),
        "Here it is.",
    )
    assert contents(rig, run) == {"a.csv": b"B", "b.txt": b"B"}
    assert run.tool_calls[3].result == "Attached a.csv (1 B)."
    assert run.tool_calls[4].result.startswith("Error: gone.csv is not attached")
    assert run.notes == ()


@pytest.mark.parametrize(
    "calls",
    [
        [Call("terminal", {"command": f"printf A > {OUT}/a.csv"})],
        [Call("terminal", {"command": "printf A > a.csv"}), Call("attach", {"path": "a.csv"})],
    ],
)
def test_the_agent_may_send_a_file_with_no_words(rig, agent, webhook, calls):
    agent.create(deliver=webhook.target, always_send=True)
    run = agent.run(*calls, "")
    assert (run.status, contents(rig, run), outcomes(run)) == ("succeeded", {"a.csv": b"A"}, [("sent", None)])
    assert len(agent.model.requests) == len(calls) + 1


def test_a_script_that_finds_no_work_sends_no_file(rig, agent, webhook):
    (rig.profile.scripts / "look.sh").write_text(f"echo x > {OUT}/a.txt; echo '{{\"wakeAgent\": false}}'")
    agent.create(script="look.sh", deliver=webhook.target)
    assert outcomes(agent.run()) == [("suppressed", "empty")]


def test_a_scripts_file_outlasts_an_outage_of_the_model(rig, agent, webhook):
    (rig.profile.scripts / "draw.sh").write_text(f"echo x >> runs; echo x > {OUT}/a.txt; echo drawn")
    agent.create(script="draw.sh", deliver=webhook.target)
    agent.model.script(Fail(503))
    rig.tick(1000 * 86400)
    agent.runner.handle(rig.pop())
    assert rig.runs()[0].waiting_for == "model"
    agent.model.script("Done.")
    rig.tick(120)
    agent.runner.handle(rig.pop(-1))
    (run,) = rig.runs()
    assert (run.status, contents(rig, run)) == ("succeeded", {"a.txt": b"x\n"})
    assert os.path.getsize(rig.profile.workspace / "runs") == 2
