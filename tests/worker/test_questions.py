"""Runs that ask their owner, and wait."""

from functools import partial

import pytest

from tests.support.chatting import work
from tests.support.model import Call
from wakeline.common.errors import BadInput, WakelineError
from wakeline.model.job_changes import Author
from wakeline.model.question_words import outcome
from wakeline.operations import jobs, questions, runs, tries
from wakeline.operations.checks import surprises
from wakeline.store.keys import key

DELETE = Call("terminal", {"command": "rm -r old; echo deleted >> done.txt"})


def done(rig):
    path = rig.profile.workspace / "done.txt"
    return path.read_text().split() if path.exists() else []


@pytest.fixture
def owner(rig):
    return rig.context.by(Author("dashboard"))


@pytest.fixture
def start(rig, agent, webhook):
    """Makes a job, and takes its first run as far as it goes."""

    def start(**fields):
        if "prompt" not in fields:
            fields = {"command": "echo ran >> done.txt"} | fields
        rig.create("every 1h", deliver=webhook.target, **fields)
        work(rig, agent, after=3600)
        return rig.runs()[0]

    return start


def test_a_job_asks_with_its_exact_command_and_holds_nothing_while_it_waits(rig, start, webhook):
    run = start(approval="Clean up?")
    assert (run.status, run.waiting_for, run.attempt, done(rig)) == ("queued", "approval", 0, [])
    assert webhook.texts()[0].startswith("Job job asks: Clean up?\n\necho ran >> done.txt\n")
    assert not rig.redis.exists(key("leases"), key("pending"))


def test_the_first_answer_wins_and_is_on_the_run(rig, agent, start, owner):
    run = start(approval=True)
    questions.approve(owner, run.id)
    with pytest.raises(WakelineError, match="It was approved by the dashboard"):
        questions.deny(owner, run.id)
    work(rig, agent)
    (run,) = rig.runs()
    assert (run.status, done(rig)) == ("succeeded", ["ran"])
    assert (run.questions[0].answered_by, run.questions[0].answered_at) == ("the dashboard", rig.now)


def test_a_denied_job_is_cancelled_without_another_message(rig, agent, start, owner, webhook):
    questions.deny(owner, start(approval=True).id)
    work(rig, agent)
    assert (rig.runs()[0].status, rig.runs()[0].reason) == ("cancelled", "denied by the dashboard")
    assert (done(rig), len(webhook.texts())) == ([], 1)


def test_no_answer_in_time_is_a_no_and_the_chat_is_told(rig, agent, start, owner, webhook):
    run = start(approval=True, approval_timeout="10m")
    rig.wait(600)
    with pytest.raises(WakelineError, match="not answered in time"):
        questions.approve(owner, run.id)
    work(rig, agent)
    assert rig.runs()[0].reason == "nobody answered its question within 10m"
    assert webhook.texts()[1] == "Job job got no answer within 10m to: May it run now?\nThe run is cancelled."


def test_a_changed_job_asks_again_and_the_old_question_approves_nothing(rig, agent, start, owner, webhook):
    first = start(approval=True).open_question
    jobs.update_job(rig.context, "job", {"command": "echo other >> done.txt"})
    questions.approve(owner, first.id, always=True)
    work(rig, agent)
    assert "has changed since it was approved.\n\necho other" in webhook.texts()[1]
    with pytest.raises(WakelineError, match="closed"):
        questions.approve(owner, first.id)
    assert (done(rig), questions.standing_approvals(owner)) == ([], [])


def test_a_retry_of_an_approved_run_does_not_ask_again(rig, agent, start, owner):
    questions.approve(owner, start(approval=True, command="echo ran >> done.txt; false", retries=1).id)
    work(rig, agent)
    work(rig, agent, after=5)
    assert (rig.statuses(), done(rig)) == (["failed"], ["ran", "ran"])


def test_a_question_waits_for_quiet_hours_and_its_time_starts_then(rig, agent, start, webhook):
    start(approval=True, approval_timeout="5m", quiet_hours="07:30-08:30")
    work(rig, agent, after=1799)
    assert webhook.texts() == []
    work(rig, agent, after=1)
    assert len(webhook.texts()) == 1
    assert f"{rig.runs()[0].wait_until:%H:%M}" == "08:35"


def test_a_question_that_is_answered_in_quiet_hours_is_never_sent(rig, agent, start, owner, webhook):
    questions.approve(owner, start(approval=True, quiet_hours="07:30-08:30", silent=True).id)
    work(rig, agent, after=1800)
    assert (done(rig), webhook.texts()) == (["ran"], [])


def test_a_job_has_one_open_question_at_a_time(rig, agent, start, owner, webhook):
    first = start(approval=True, overlap="allow")
    work(rig, agent, after=3600)
    assert ([run.waiting_for for run in rig.runs()], len(webhook.texts())) == (["approval"] * 2, 1)
    runs.cancel_run(owner, first.id)
    work(rig, agent)
    assert (rig.runs()[0].questions[0].answer, len(webhook.texts())) == ("withdrawn", 2)


@pytest.mark.parametrize("end", [partial(jobs.set_paused, paused=True), jobs.remove_job])
def test_pausing_or_removing_the_job_withdraws_its_question(rig, start, end):
    start(approval=True)
    end(rig.context, "job")
    assert rig.statuses() == ["cancelled"]
    assert not rig.redis.exists(key("questions"), key("question_line", "default", "job"))


def test_the_auditor_lets_a_question_wait_and_finds_one_that_the_beat_has_lost(rig, agent, start):
    start(approval=True)
    for _ in range(23):
        work(rig, agent, after=3600)
        rig.heartbeats()
        assert rig.findings() == []
    rig.redis.delete(key("questions"))
    work(rig, agent, after=7200)
    rig.heartbeats()
    assert "The beat does not know of the run" in rig.findings()[0].text
    jobs.repair_job(rig.context, "job")
    work(rig, agent)
    assert rig.statuses()[0] == "cancelled"


def test_an_approved_call_is_made_once_and_no_reply_is_asked_for_again(
    rig, agent, model, start, owner, webhook
):
    agent.configure("agent: {dangerous_commands: ask}")
    model.script(Call("terminal", {"command": "echo listed >> done.txt"}), DELETE, "Gone.")
    run = start(prompt="Clean up.", timeout="1m")
    assert "It deletes folders with all that is in them.\n\nrm -r old; echo" in webhook.texts()[0]
    rig.wait(1800)  # far beyond its timeout
    questions.approve(owner, run.id)
    work(rig, agent)
    assert (rig.statuses(), done(rig), len(model.requests)) == (["succeeded"], ["listed", "deleted"], 3)


def test_an_agent_is_told_of_a_denial_and_the_same_call_is_not_asked_about_again(
    rig, agent, model, start, owner
):
    model.script(DELETE, DELETE, "Left them.")
    run = start(prompt="Clean up.", require_approval=["terminal"])
    questions.deny(owner, run.id)
    work(rig, agent)
    assert (rig.statuses(), done(rig)) == (["succeeded"], [])
    assert ["the owner has denied this call" in result for result in model.results] == [True, True]


def test_a_denial_holds_although_the_rule_is_gone(rig, agent, model, start, owner):
    model.script(DELETE, "Left them.")
    run = start(prompt="Clean up.", require_approval=["terminal"])
    jobs.update_job(rig.context, "job", {"require_approval": None})
    questions.deny(owner, run.id)
    work(rig, agent)
    assert (rig.statuses(), done(rig)) == (["succeeded"], [])


def test_an_approval_does_not_carry_over_to_a_retry_that_starts_afresh(rig, agent, model, start, owner):
    model.script(DELETE, "[CRON_FAILURE] no", DELETE)
    questions.approve(owner, start(prompt="Clean up.", require_approval=["terminal"], retries=1).id)
    work(rig, agent)
    work(rig, agent, after=5)
    assert (rig.runs()[0].waiting_for, done(rig)) == ("approval", ["deleted"])


def test_always_covers_exactly_that_call_until_the_job_changes(rig, agent, model, start, owner):
    model.script(DELETE, "Gone.")
    questions.approve(owner, start(prompt="Clean up.", require_approval=["term*"]).id, always=True)
    work(rig, agent)
    again = agent.run(DELETE, "Gone.")
    assert (again.status, "standing approval" in again.notes[0]) == ("succeeded", True)
    other = agent.run(Call("terminal", {"command": "rm -r new"}))
    assert other.waiting_for == "approval"
    jobs.update_job(rig.context, "job", {"prompt": "Clean more."})
    assert questions.standing_approvals(owner) == []


def test_a_withdrawn_approval_is_asked_for_again(rig, agent, start, owner):
    questions.approve(owner, start(approval=True).id, always=True)
    work(rig, agent)
    assert agent.run().status == "succeeded"
    questions.withdraw_approval(owner, questions.standing_approvals(owner)[0].id)
    assert agent.run().waiting_for == "approval"


@pytest.mark.parametrize(("given", "told"), [("2", "Keep"), ("only the logs", "only the logs")])
def test_the_ask_tool_takes_a_choice_or_other_words(rig, agent, model, start, owner, webhook, given, told):
    model.script(Call("ask", {"question": "The old ones?", "choices": ["Delete", "Keep"]}), "Fine.")
    run = start(prompt="Tidy.", may_ask=True)
    assert "The old ones?\n\n1. Delete\n2. Keep" in webhook.texts()[0]
    questions.answer(owner, run.id, given)
    work(rig, agent)
    assert model.results == [f"The owner answers: {told}"]


def test_only_a_job_that_may_ask_has_the_tool(agent, model):
    agent.create()
    agent.run("Done.")
    assert "ask" not in model.requests[0].tools


@pytest.mark.parametrize(("rule", "ran"), [("", ["deleted"]), ("agent: {dangerous_commands: deny}", [])])
def test_dangerous_commands_run_unless_the_settings_say_otherwise(rig, agent, rule, ran):
    agent.configure(rule)
    agent.create()
    assert (agent.run(DELETE, "Done.").status, done(rig)) == ("succeeded", ran)


def test_a_question_shows_hidden_characters_and_no_secret(rig, model, start):
    rig.profile.env_file.write_text("SERVICE_TOKEN=hunter2hunter2\n")
    model.script(Call("terminal", {"command": "echo hunter2hunter2 \u202e\rls"}))
    shown = start(prompt="Go.", require_approval=["terminal"]).open_question.shown
    assert shown.endswith(r" \u202e\rls")
    assert "hunter2" not in shown


def test_a_call_that_is_too_long_to_show_is_refused(rig, model, start):
    model.script(Call("write_file", {"path": "done.txt", "content": "x" * 9000}), "Sorry.")
    run = start(prompt="Go.", require_approval=["file"])
    assert (run.status, done(rig), "8,000 characters at most" in model.results[0]) == ("succeeded", [], True)


@pytest.mark.parametrize("author", [Author("agent"), Author("mcp"), Author("cli", run_id="1234")])
def test_no_agent_and_no_job_can_answer(rig, start, author):
    run = start(approval=True)
    with pytest.raises(WakelineError, match="Only its owner"):
        questions.approve(rig.context.by(author), run.id)


def test_an_agent_cannot_get_around_the_guard_by_making_a_job(rig, agent, model):
    agent.configure("agent: {dangerous_commands: ask}")
    agent.create(manage_jobs=True, require_approval=["web_fetch"])
    create = {"action": "create", "schedule": "in 1m"}
    agent.run(
        Call("cronjob", create | {"command": "rm -rf old"}),
        Call("cronjob", create | {"id": "made", "prompt": "Look."}),
        "Done.",
    )
    assert "needs the owner's approval" in model.results[0]
    assert rig.job("made").job.require_approval == ("web_fetch",)


@pytest.mark.parametrize(("rule", "is_made"), [("web_fetch", False), ("memory", True)])
def test_an_agent_cannot_get_around_the_guard_by_making_a_watcher(rig, agent, model, rule, is_made):
    agent.create(manage_jobs=True, require_approval=[rule])
    watcher = {"action": "create", "id": "made", "schedule": "url https://example.org/", "prompt": "Look."}
    agent.run(Call("cronjob", watcher), "Done.")
    assert (rig.job("made") is not None) == is_made
    assert ("needs the owner's approval" in model.results[0]) != is_made


def test_a_mistyped_tool_is_refused_or_noted(rig, agent):
    with pytest.raises(BadInput, match=r"no tool 'termnial'.*terminal"):
        agent.create(require_approval=["termnial"])
    agent.create(require_approval=["mcp_githb_*"])
    assert agent.run("Done.").notes == ("`require_approval` has 'mcp_githb_*', which names no tool.",)


def test_a_host_terminal_gets_a_warning(rig, agent):
    agent.create(may_ask=True)
    assert any("could answer its own questions" in text for text in surprises(rig.context, rig.job().job))


def test_a_try_asks_but_sends_nothing(rig, agent, model, owner, webhook):
    agent.create(require_approval=["terminal"], deliver=webhook.target)
    model.script(DELETE, "Gone.")
    run_id = tries.start_try(rig.context, "job", None, None).run.id
    work(rig, agent)
    questions.approve(owner, run_id)
    work(rig, agent)
    run = runs.get_run(owner, run_id)
    assert (run.status, run.prompt[-1].text, webhook.texts()) == ("succeeded", "Report.", [])


def test_a_waiting_turn_does_not_hold_its_chat(rig, agent, model, say, owner, webhook):
    agent.configure("agent: {dangerous_commands: ask}")
    model.script(DELETE, "It is noon.", "Gone.")
    assert "The agent asks: May it run this command?" in say("Clean up.")
    assert say("What time is it?") == "It is noon."
    questions.approve(owner, questions.waiting_runs(owner)[0].id)
    work(rig, agent)
    assert (webhook.texts()[-1], done(rig)) == ("Gone.", ["deleted"])


@pytest.mark.parametrize(
    ("said", "reply", "ran"),
    [
        ("/approve", "Approved. Job job goes on.", ["ran"]),
        ("/approve always", "Approved, also for later runs. Job job goes on.", ["ran"]),
        ("/deny", "Denied. The run is cancelled.", []),
        ("/approve later", "has no use for 'later'", []),
        ("/answer maybe", "takes only yes, no or always", []),
        ("/questions", "echo ran >> done.txt", []),
    ],
)
def test_a_chat_answers_its_one_open_question(rig, start, say, said, reply, ran):
    start(approval=True)
    assert reply in say(said)
    assert done(rig) == ran


def test_a_command_without_an_id_answers_no_question_of_another_chat_and_guesses_none(
    rig, start, say, webhook
):
    run = start(approval=True)
    assert "no question is open in this chat" in say("/approve", "/other")
    rig.create("in 1s", id="second", approval=True, deliver=webhook.target)
    rig.tick(after=1)
    say("/status")
    assert "2 questions are open" in say("/approve")
    assert "Approved" in say(f"/approve {run.open_question.id}", "/other")
    assert rig.runs()[0].questions[0].answered_by.startswith("Ada in chat webhook:")


def test_the_next_message_answers_the_agents_question(model, start, say):
    model.script(Call("ask", {"question": "Which ones?"}), "Fine.")
    start(prompt="Tidy.", may_ask=True)
    assert (
        say("those from --before May") == "Job job goes on with your answer: those from --before May\nFine."
    )
    assert model.results == ["The owner answers: those from --before May"]


def test_a_plain_message_approves_nothing(rig, model, start, say):
    start(approval=True)
    model.script("Yes to what?")
    assert (say("yes"), done(rig)) == ("Yes to what?", [])


def test_always_outlasts_a_pause_of_its_job(rig, agent, start, owner):
    questions.approve(owner, start(approval=True).id, always=True)
    work(rig, agent)
    jobs.set_paused(rig.context, "job", True)
    jobs.set_paused(rig.context, "job", False)
    assert agent.run().status == "succeeded"


def test_a_question_that_is_held_says_so(rig, agent, start):
    assert "not sent yet" in outcome(start(approval=True, quiet_hours="07:30-08:30").open_question)
    work(rig, agent, after=1800)
    assert outcome(rig.runs()[0].open_question) == "open"
