"""A run whose worker dies, or whose model goes down, goes on from its journal."""

import re

import pytest

from tests.support import hosted_models as hosted
from tests.support.chatting import work
from tests.support.model import Call, Fail
from wakeline.model import journal
from wakeline.operations.timeline import timeline_of
from wakeline.store.journals import Journals
from wakeline.store.keys import key
from worker.agent import journal as worker_journal


class Died(BaseException):
    pass


def append(word):
    return Call("terminal", {"command": f"echo {word} >> done.txt; echo did {word}"})


def done(rig):
    return (rig.profile.workspace / "done.txt").read_text().split()


@pytest.fixture
def die(rig, agent, monkeypatch):
    """Takes the next run, and kills its worker just before the journal's write with this number, from 1."""
    write = Journals.write

    def die(before_write):
        writes = iter(range(1, 1000))

        def write_or_die(*args, **kwargs):
            if next(writes) == before_write:
                raise Died
            return write(*args, **kwargs)

        rig.tick()
        with monkeypatch.context() as patch, pytest.raises(Died):
            patch.setattr(Journals, "write", write_or_die)
            agent.runner.handle(rig.pop())
        rig.tick(after=11)

    return die


def by_results(*steps):
    """A model that goes by how many tool results it is shown, so that it can be asked the same again."""
    return lambda request: steps[len(request.said("tool"))]


# The writes are: reply, call, result, reply, call, result, reply.
@pytest.mark.parametrize(("write", "requests"), [(1, 4), (2, 3), (4, 4), (5, 3), (7, 4)])
def test_a_death_between_steps_repeats_nothing_and_needs_no_retry(rig, agent, model, die, write, requests):
    agent.create()
    model.script(by_results(append("a"), append("b"), "Both done."))
    rig.by_hand()
    die(write)
    work(rig, agent)
    (run,) = rig.runs()
    assert (run.status, run.output, done(rig)) == ("succeeded", "Both done.", ["a", "b"])
    assert len(model.requests) == requests  # only a reply that was not stored is asked for again
    assert [call.result for call in run.tool_calls] == ["did a\n[exit code 0]", "did b\n[exit code 0]"]
    assert [attempt.status for attempt in run.earlier_attempts] == ["lost"]


def test_a_death_inside_a_call_loses_the_run_and_its_timeline_says_where(rig, agent, model, die):
    agent.create()
    model.script(append("a"), append("b"), "Both done.")
    rig.by_hand()
    die(6)
    (run,) = rig.runs()
    assert run.status == "lost"
    assert [(entry.title, entry.ok) for entry in timeline_of(rig.context, run)] == [
        ("Task", True),
        ("terminal", True),
        ("terminal", None),
    ]


def test_a_retry_is_told_that_a_cut_off_call_has_an_unknown_outcome(rig, agent, model, die):
    agent.create(retries=1)
    model.script(append("a"), "Done.")
    rig.by_hand()
    die(3)
    work(rig, agent, after=5)
    assert (rig.statuses(), done(rig), len(model.requests)) == (["succeeded"], ["a"], 2)
    assert "The outcome is unknown" in model.results[0]


def test_a_resume_leaves_the_retries_for_a_real_failure_which_starts_afresh(rig, agent, model, die):
    agent.create(retries=1)
    model.script(append("a"), "[CRON_FAILURE] no luck", append("a"), "Done.")
    rig.by_hand()
    die(2)
    work(rig, agent)
    work(rig, agent, after=5)
    (run,) = rig.runs()
    assert (run.status, run.attempt, done(rig)) == ("succeeded", 3, ["a", "a"])
    assert model.requests[2].said("tool") == []


def test_a_run_that_kills_every_worker_ends_at_last(rig, agent, die):
    agent.create()
    rig.by_hand()
    for _ in range(11):
        die(1)
    assert rig.statuses() == ["lost"]


def test_a_worker_that_was_replaced_makes_no_further_call(rig, agent, model):
    agent.create()

    def stall_until_replaced(_request):
        rig.tick(after=11)
        rig.claim(worker="other")
        return append("a")

    model.script(stall_until_replaced)
    rig.by_hand()
    agent.runner.handle(rig.pop())
    (run,) = rig.runs()
    assert (run.status, run.worker) == ("running", "other")
    assert not (rig.profile.workspace / "done.txt").exists()


def test_a_worker_that_is_only_taken_for_lost_keeps_its_reply_but_makes_no_call(rig, agent, model):
    agent.create()
    model.script(lambda _: rig.tick(after=11) or append("a"), "Done.")
    rig.by_hand()
    agent.runner.handle(rig.pop())
    assert not (rig.profile.workspace / "done.txt").exists()
    work(rig, agent)
    assert (rig.statuses(), done(rig), len(model.requests)) == (["succeeded"], ["a"], 2)


def test_the_script_its_files_and_verify_are_steps_too(rig, agent, model, die):
    script = 'echo script >> done.txt; echo data > "$WAKELINE_ATTACHMENTS/a.txt"; echo news'
    (rig.profile.scripts / "look.sh").write_text(script)
    agent.create(script="look.sh", verify="echo verify >> done.txt; grep -q mended done.txt")
    model.script("First.", append("mended"), "Second.")
    rig.by_hand()
    die(7)  # fence, script, reply, fence, verify, reply, call
    work(rig, agent)
    (run,) = rig.runs()
    assert (run.status, run.output, run.stdout) == ("succeeded", "Second.", "news\n")
    assert done(rig) == ["script", "verify", "mended", "verify"]
    assert [file.name for file in run.files] == ["a.txt"]


def test_a_wake_keeps_what_it_has_responded(rig, agent, model, webhook, die):
    rig.create("every 1h", note="Look.", deliver=webhook.target)
    model.script(by_results(Call("respond", {"outcome": "progress", "notify": True}), "It is up."))
    rig.by_hand()
    die(3)
    work(rig, agent)
    assert (rig.runs()[0].response.outcome, webhook.texts()) == ("progress", ["It is up."])


def test_a_run_waits_out_an_outage_in_its_middle(rig, agent, model):
    rig.create("every 1h", prompt="Report.")
    model.script(append("a"), Fail(503))
    work(rig, agent, after=3600)
    assert rig.runs()[0].waiting_for == "model"
    model.script("Done.")
    work(rig, agent, after=60)
    assert (rig.statuses(), done(rig), model.results) == (["succeeded"], ["a"], ["did a\n[exit code 0]"])


def test_a_run_that_outgrows_its_journal_says_that_it_cannot_be_resumed(rig, agent, model, die, monkeypatch):
    monkeypatch.setattr(worker_journal, "MAX_JOURNAL_BYTES", 10_000)
    agent.create()
    model.script(Call("terminal", {"command": "seq 5000"}), append("a"), "Done.")
    rig.by_hand()
    die(5)
    (run,) = rig.runs()
    assert run.status == "lost"
    assert "could not be resumed, because its journal had outgrown its limit" in run.reason


def test_each_step_is_stored_once(rig, agent, model):
    agent.create()
    sizes = [
        agent.run(
            *(Call("terminal", {"command": f"seq {n} 200"}) for n in range(calls)), "Done."
        ).journal_bytes
        for calls in (5, 10, 15)
    ]
    assert sizes[2] - sizes[1] == pytest.approx(sizes[1] - sizes[0], rel=0.1)
    assert sizes[2] < journal.MAX_JOURNAL_BYTES


def test_a_reply_is_stored_exactly_and_shown_masked(rig, agent):
    rig.profile.env_file.write_text("SERVICE_TOKEN=hunter2hunter2\n")
    agent.create()
    run = agent.run(
        Call("terminal", {"command": "true hunter2hunter2"}, text="Trying hunter2hunter2."), "Done."
    )
    assert "true hunter2hunter2" in "".join(rig.redis.lrange(key("journal", "default", run.id), 0, -1))
    shown = repr(timeline_of(rig.context, run))
    assert "Trying" in shown
    assert "hunter2" not in shown


def test_the_journal_goes_with_its_run(rig, agent):
    agent.create()
    first = agent.run("One.")
    agent.run("Two.")
    assert rig.redis.exists(key("journal", "default", first.id))
    rig.store.connection.call("prune_output", profile="default", job="job", excess=1, offset=0, step=10)
    assert not rig.redis.exists(key("run", "default", first.id), key("journal", "default", first.id))


@pytest.mark.parametrize(
    ("kind", "signature"),
    [
        (hosted.Anthropic, "signed "),
        (hosted.OpenAIResponses, "sealed-rs_"),
        (hosted.Google, "thoughtSignature"),
    ],
)
def test_signed_reasoning_goes_back_unchanged_after_a_resume(rig, agent, die, kind, signature):
    agent.create()
    last_requests = []
    for has_break in (False, True):
        with kind() as agent.model:
            agent.configure(model="max_tokens: 20000, reasoning: low")
            agent.model.script(append("a"), append("b"), "Done.")
            rig.by_hand()
            if has_break:
                die(5)  # before the second call, so both replies come from the journal
            work(rig, agent)
            # Google gives its calls no ids, so pydantic-ai makes random ones.
            last_requests.append(re.sub(r"pyd_ai_\w+", "id", agent.model.requests[-1].text))
    unbroken, resumed = last_requests
    assert [(run.status, run.attempt) for run in rig.runs()] == [("succeeded", 1), ("succeeded", 2)]
    assert resumed.count(signature) == 2
    assert resumed == unbroken
