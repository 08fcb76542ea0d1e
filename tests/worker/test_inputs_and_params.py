"""What a run is given: the output and files of the runs before it, and its parameters."""

import shutil

import pytest

from tests.support import images
from tests.support.api import answer, api_client, error_of
from tests.support.chatting import work
from tests.support.engine import TEST_IMAGE, require_engine
from tests.support.logs import LINES, logged_run, move_outputs
from tests.support.neighbours import Neighbours
from tests.support.waiting import until
from wakeline.common.errors import BadInput
from wakeline.operations import alerts, jobs, questions, runs

MAKE = 'echo made; echo rows > "$WAKELINE_ATTACHMENTS/a b.sql"'
READ = 'cat "$WAKELINE_INPUTS/d1/output" "$WAKELINE_INPUTS/dump/files/a b.sql"'
PARAMS = {"file": None, "Mode": {"choices": ["fast", "full"], "default": "fast"}}
SHOW = 'printf "%s|%s" "$WAKELINE_PARAM_FILE" "$WAKELINE_PARAM_MODE"'


def run_job(rig, agent, job_id="job", **params):
    run = runs.run_now(rig.context, job_id, params=params).run
    work(rig, agent)
    return runs.get_run(rig.context, run.id)


@pytest.fixture
def dump(rig):
    rig.create("manual", id="d1", name="dump", command=MAKE)


@pytest.mark.parametrize("runtime", ["host", "container"])
def test_a_later_job_reads_the_output_and_the_files(rig, agent, dump, runtime):
    fields = {}
    if runtime == "container":
        require_engine()
        fields = {"runtime": "container", "image": TEST_IMAGE}
    rig.create("after dump", command=READ, verify=READ, **fields)
    run_job(rig, agent, "dump")
    (run,) = rig.runs()
    assert (run.status, run.stdout, run.files, run.notes) == ("succeeded", "made\nrows\n", (), ())


@pytest.mark.slow
def test_an_image_without_a_shell_gets_the_inputs_too(rig, agent, dump):
    require_engine()
    command = [
        "python3",
        "-c",
        "import os; print(open(os.environ['WAKELINE_INPUTS'] + '/dump/output').read())",
    ]
    with images.built("rm /bin/sh") as image:
        rig.create("after dump", command=command, runtime="container", image=image)
        run_job(rig, agent, "dump")
    assert rig.runs()[0].stdout == "made\n\n"


def test_a_run_by_hand_reads_the_newest_success_and_fails_if_its_files_are_gone(rig, agent, dump):
    run_job(rig, agent, "dump")
    rig.create("after dump", command=READ)
    assert run_job(rig, agent).stdout == "made\nrows\n"
    shutil.rmtree(rig.profile.files)
    assert "a b.sql is no longer kept" in run_job(rig, agent).reason


@pytest.mark.parametrize("text", [LINES[:9000], LINES], ids=["moved", "cut"])
def test_a_later_job_gets_the_whole_output_after_it_has_left_redis(rig, agent, text):
    rig.create("manual")
    logged_run(rig, text)
    move_outputs(rig)
    rig.create("after job", id="next", command='cp "$WAKELINE_INPUTS/job/output" got')
    assert run_job(rig, agent, "next").stderr == ""
    assert (rig.profile.workspace / "got").read_text() == text


def test_binary_output_is_handed_on_without_stderr(rig, agent):
    rig.create("manual", command="head -c 300000 /dev/urandom | tee sent; echo done >&2")
    rig.create("after job", id="next", command='cmp sent "$WAKELINE_INPUTS/job/output"')
    run_job(rig, agent)
    assert rig.statuses("next") == ["succeeded"]


@pytest.mark.parametrize(
    ("settings", "removed", "text", "cause"),
    [
        ("retention: {log: 64k}", "none", LINES, "Raise `retention.log`"),
        ("", "*.log.gz", LINES, "no longer kept"),
        ("", "*.gz", LINES[:9000], "no longer kept"),
    ],
    ids=["cut log", "no log", "no files"],
)
def test_a_part_of_the_output_is_never_given_as_the_whole(rig, agent, settings, removed, text, cause):
    rig.configure(settings)
    rig.create("manual")
    logged_run(rig, text)
    move_outputs(rig)
    for path in rig.profile.files.glob(f"*/{removed}"):
        path.unlink()
    rig.create("after job", id="next", command='ls "$WAKELINE_INPUTS/job"')
    run = run_job(rig, agent, "next")
    assert run.stdout == "files\noutput.partial\n" and cause in run.stderr


@pytest.fixture
def neighbours(rig):
    with Neighbours() as made:
        rig.configure(runtime=f"host, allow_exec: ['{made.prefix}-*']")
        yield made


@pytest.mark.parametrize("options", [(), pytest.param(("--read-only",), marks=pytest.mark.slow)])
def test_a_job_in_an_existing_container_gets_its_inputs_for_as_long_as_it_runs(
    rig, agent, dump, neighbours, options
):
    name = neighbours.start(*options)
    rig.create("after dump", command=READ, verify=READ, container=name, user="daemon")
    run_job(rig, agent, "dump")
    (run,) = rig.runs()
    assert (run.status, run.stdout, run.files, run.notes) == ("succeeded", "made\nrows\n", (), ())
    until(lambda: not neighbours.docker("exec", name, "find", "/tmp", "/dev/shm", "-name", "wakeline-*"))


@pytest.mark.slow
def test_a_job_in_an_existing_container_gets_its_payload(rig, agent, neighbours):
    rig.create(
        "feed https://example.org/feed", command='cat "$WAKELINE_PAYLOAD"', container=neighbours.start()
    )
    assert run_job(rig, agent).stdout == "[]\n"


@pytest.mark.slow
def test_large_inputs_reach_an_existing_container_whole_or_the_command_does_not_start(rig, agent, neighbours):
    rig.create("manual", command="seq 2000000")
    command = 'seq 2000000 | cmp - "$WAKELINE_INPUTS/job/output" && echo same'
    rig.create("after job", id="roomy", command=command, container=neighbours.start())
    rig.create("after job", id="full", command=command, container=neighbours.start("--tmpfs=/tmp:size=64k"))
    run_job(rig, agent)
    (roomy,), (full,) = rig.runs("roomy"), rig.runs("full")
    assert (roomy.stdout, full.status, full.exit_code) == ("same\n", "failed", None)
    assert "could not be copied into the container" in full.reason and "No space left" in full.reason


def test_a_prompt_has_the_earlier_output_and_the_parameters(rig, agent, dump):
    rig.create("after dump", prompt="Sum up.", params={"tone": "dry"})
    agent.model.script("Done.")
    run_job(rig, agent, "dump")
    request = str(agent.model.requests[0])
    assert "which this job runs after" in request and "made" in request and "tone=dry" in request


def test_a_value_arrives_as_it_is_and_is_never_run(rig, agent):
    rig.create("manual", command=SHOW, params=PARAMS)
    value = "$(touch ran); 'a' \"b\"\n=é"
    assert run_job(rig, agent, file=value).stdout == f"{value}|fast"
    assert not (rig.profile.workspace / "ran").exists()


def test_a_scheduled_run_gets_the_defaults(rig, agent):
    rig.create(command=SHOW, params=["file=a=b", "mode[fast|full]=full"])
    work(rig, agent, after=3600)
    assert rig.runs()[0].stdout == "a=b|full"


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({}, "params.file: it needs a value"),
        ({"file": ""}, "it needs a value"),
        ({"fiel": "x"}, "Did you mean 'file'"),
        ({"file": "x", "mode": "slow"}, "Choose one of fast, full"),
        ({"file": "x" * 5000}, "over 4,096"),
        ({"file": "\0"}, "NUL"),
        ({"file": ["x"]}, "not text"),
    ],
)
def test_a_bad_value_starts_nothing(rig, given, message):
    rig.create("manual", params=PARAMS)
    with pytest.raises(BadInput, match=message):
        runs.run_now(rig.context, "job", params=given)
    assert rig.runs() == []


@pytest.mark.parametrize(
    ("params", "message"),
    [
        (["file"], "a scheduled run would have no value"),
        (["mode[a|b]=c"], "not among the choices"),
        (["a=1", "A=2"], "twice"),
        ({"2x": "a"}, "not a parameter's name"),
        ({"a": {"defualt": 1}}, "Did you mean 'default'"),
    ],
)
def test_a_bad_declaration_is_refused(rig, params, message):
    with pytest.raises(BadInput, match=message):
        rig.create(params=params)


def test_a_value_that_an_edit_has_ruled_out_is_not_used(rig, agent):
    rig.create("manual", params=PARAMS)
    runs.run_now(rig.context, "job", params={"file": "x"})
    jobs.update_job(rig.context, "job", {"params": {"file": ["y"], "mode": "fast"}})
    work(rig, agent)
    assert "'x' is not among the choices" in rig.runs()[0].reason


def test_a_retry_keeps_the_values(rig, agent):
    rig.create("manual", command=f"{SHOW}; false", params=PARAMS)
    alerts.retry(rig.context, run_job(rig, agent, file="x", mode="full"))
    work(rig, agent)
    assert [run.stdout for run in rig.runs()] == ["x|full", "x|full"]


def test_a_question_shows_the_values_and_always_holds_only_for_them(rig, agent, webhook):
    rig.create("manual", params=PARAMS, approval=True, deliver=webhook.target)
    asked = run_job(rig, agent, file="x")
    assert "file=x\nmode=fast" in webhook.texts()[0]
    questions.approve(rig.context, asked.id, always=True)
    work(rig, agent)
    assert run_job(rig, agent, file="x").status == "succeeded"
    assert run_job(rig, agent, file="y").waiting_for == "approval"


def test_a_chat_gives_values(rig, say):
    rig.create("manual", name="My restore", command=SHOW, params=PARAMS)
    assert say("/cron run My restore file=“a b.tgz” —param mode=full") == "Started My restore."
    assert "'b.tgz' is not a parameter" in say("/cron run job file=a b.tgz")
    assert "needs a value" in say("/cron run job")
    assert [run.stdout for run in rig.runs()] == ["a b.tgz|full"]


def test_the_api_gives_values(rig):
    rig.create("manual", params=PARAMS)
    with api_client(rig) as api:
        for route in ("/jobs/job/run", "/jobs/job/try"):
            run = answer(api.post(route, json={"params": {"file": 7}}), 202)
            assert run["params"] == {"file": "7", "mode": "fast"}
        assert error_of(api.post("/jobs/job/run"), 422)["field"] == "params.file"
