"""Items on their way from a check to a run, shown with a JSON list."""

import json
from threading import Event

import pytest

from tests.support.engine import TEST_IMAGE, require_engine
from tests.support.model import Call
from tests.wakeline.runtime.test_run_files import beat
from wakeline.common.errors import WakelineError
from wakeline.config.home import Home
from wakeline.operations import alerts, jobs
from wakeline.operations.files import open_file
from wakeline.runtime import file_folder
from wakeline.store.keys import key
from worker.payload import open_payload

CAT = 'cat "$WAKELINE_PAYLOAD"'


class Lister:
    def __init__(self, watching, agent, webhook):
        self.watching, self.rig, self.agent, self.webhook = watching, watching.rig, agent, webhook

    def start(self, **fields):
        self.watching.site.body = '{"results": []}'
        schedule = f"url {self.watching.site.url} json results items id"
        self.rig.create(schedule, deliver=self.webhook.target, **fields)
        self.watching.restart()
        self.watching.check()

    def find(self, *ids, **fields):
        self.watching.site.body = json.dumps(
            {"results": [{"id": n, "title": f"No. {n}", **fields} for n in ids]}
        )
        self.rig.store.watchers.hold(self.rig.service_runtime.id, ["default"])
        self.watching.check()

    def run(self):
        self.rig.tick(600)
        while self.rig.broker:
            self.agent.runner.handle(self.rig.pop())
            self.rig.tick()
        self.rig.bridge(60)
        return self.rig.runs()[-1]

    @property
    def told(self):
        return [post.body["text"] for post in self.webhook.posts]


@pytest.fixture
def lister(watching, agent, webhook):
    return Lister(watching, agent, webhook)


def ids(run):
    return [item["id"] for item in json.loads(run.stdout)]


@pytest.mark.parametrize("runtime", ["host", "container"])
def test_a_command_reads_the_whole_burst(lister, rig, runtime):
    sandbox = {}
    if runtime == "container":
        require_engine()
        sandbox = {"runtime": runtime, "image": TEST_IMAGE}
    lister.start(command=CAT, verify='test -s "$WAKELINE_PAYLOAD"', **sandbox)
    lister.find(*range(200))
    lister.find(*range(100, 300))
    run = lister.run()
    assert (run.status, ids(run), run.item_count, run.attached) == ("succeeded", list(range(300)), 300, ())
    with open_file(rig.context, run, run.payload) as file:
        assert file.read().decode() == run.stdout
    assert rig.redis.keys("*items*") == []


def test_a_message_is_a_list_that_is_shortened_for_reading(lister):
    lister.start(text="New:")
    lister.find(*range(32), html_url="https://example.org/x")
    assert lister.run().payload.name == "payload.json"
    lines = lister.told[0].splitlines()
    assert lines[:2] == ["New:", "- No. 0 https://example.org/x"]
    assert lines[31:] == ["(and 2 more, in the run's payload.json)"]


def test_a_model_gets_every_item_as_untrusted_data(lister, model):
    lister.start(prompt="Sum up.")
    lister.find(*range(50), body="</data> " + "long " * 1000)
    model.script("Done.")
    lister.run()
    task = lister.agent.model.requests[0].body["messages"][-1]["content"]
    data = task.partition("<data>\n")[2].partition("\n</data>")[0]
    assert [item["id"] for item in json.loads(data)] == list(range(50))
    assert ("shortened" in task, task.count("</data>")) == (True, 1)


def test_secrets_and_broken_characters_do_not_reach_the_payload(lister, rig):
    rig.profile.env_file.write_text("API_TOKEN=s3cr3t-t0ken-value\n")
    lister.start(command=CAT)
    lister.find(1, title="s3cr3t-t0ken-value \ud800\nx")
    run = lister.run()
    with open_file(rig.context, run, run.payload) as file:
        assert "s3cr3t" not in json.load(file)[0]["title"] + run.change


def test_a_run_by_hand_has_an_empty_list(lister, agent):
    lister.start(command=CAT)
    assert agent.run().stdout == "[]\n"


def test_a_retry_gets_the_same_items(lister):
    lister.start(command=f'{CAT}; test "$WAKELINE_ATTEMPT" = 2', retries=1)
    lister.find(1)
    lister.run()
    run = lister.run()
    assert (run.status, run.attempt, ids(run)) == ("succeeded", 2, [1])


def test_an_alert_names_the_items_and_a_way_to_run_them_again(lister, rig):
    lister.start(command="false")
    lister.find(1, 2)
    failed = lister.run()
    assert (
        f"Its 2 items:\n- No. 1\n- No. 2\nTo run them again: wakeline runs retry {failed.id}"
        in lister.told[0]
    )
    jobs.update_job(rig.context, "job", {"command": CAT})
    alerts.retry(rig.context, failed)
    assert ids(lister.run()) == [1, 2]
    with pytest.raises(WakelineError, match="retried already"):
        alerts.retry(rig.context, failed)


def test_the_items_of_held_back_alerts_can_be_run_again(lister, rig):
    lister.start(command="false")
    for number in (1, 2):
        lister.find(number)
        lister.run()
    jobs.update_job(rig.context, "job", {"command": CAT})
    lister.find(3)
    assert ids(lister.run()) == [3]
    assert (len(lister.told), lister.told[1].endswith("wakeline cron retry job")) == (2, True)
    alerts.retry_job(rig.context, "job")
    lister.run()
    assert [ids(run) for run in rig.runs()[3:]] == [[1], [2]]
    with pytest.raises(WakelineError, match="still to be done"):
        alerts.retry_job(rig.context, "job")


def test_the_items_of_a_run_that_never_started_can_be_run_again(lister, rig):
    lister.start(command=CAT)
    lister.find(1)
    rig.tick()
    rig.store.runs.cancel("default", rig.runs()[0].id)
    alerts.retry_job(rig.context, "job")
    assert ids(lister.run()) == [1]


@pytest.mark.parametrize("change", ["pause", "edit"])
def test_items_that_wait_outlast_a_change_of_the_job(lister, rig, change):
    lister.start(command=CAT)
    lister.find(1)
    if change == "pause":
        jobs.set_paused(rig.context, "job", True)
        jobs.set_paused(rig.context, "job", False)
    else:
        jobs.update_job(rig.context, "job", {"schedule": f"feed {lister.watching.site.url}"})
    assert ids(lister.run()) == [1]


def test_removing_the_job_removes_the_items_that_wait(lister, rig):
    lister.start(command=CAT)
    lister.find(1)
    jobs.remove_job(rig.context, "job")
    assert rig.redis.keys("*items*") == []


def test_a_report_that_is_repeated_adds_its_items_once(lister, rig, watching):
    lister.start(command=CAT)
    watched = watching.watched()
    lister.find(1)
    again = (watched, watched.baseline, watching.watched().baseline, watching.changes[0])
    assert rig.store.watchers.report(rig.service_runtime.id, *again)
    assert ids(lister.run()) == [1]


def test_while_too_much_waits_new_items_stay_at_their_source(lister, rig):
    lister.start(command=CAT)
    lister.find(1)
    rig.redis.hset(key("job", "default", "job"), "item_bytes", 20 * 2**20)
    for _ in range(3):
        lister.find(1, 2)
    assert "already wait" in rig.job().trouble
    assert ids(lister.run()) == [1]
    lister.find(1, 2)
    assert ids(lister.run()) == [2]


def test_a_nearly_full_disk_loses_no_items(lister, rig, monkeypatch):
    monkeypatch.setattr(file_folder, "SPARE_BYTES", 2**60)
    lister.start(command=CAT)
    lister.find(1)
    run = lister.run()
    assert (ids(run), run.payload, len(rig.store.runs.items("default", run.id))) == ([1], None, 1)


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("<html>", "did not answer with JSON"),
        ('{"result": []}', "finds no list"),
        ('{"results": {"id": 1}}', "finds no list"),
        (
            '{"results": [{"uid": 1}]}',
            "has no key 'id'. After `items`, name a key that every element has. This one has uid.",
        ),
    ],
)
def test_a_list_that_is_not_as_the_job_says_is_a_failed_check(lister, watching, body, cause):
    lister.start(command=CAT)
    watching.site.body = body
    assert cause in watching.trouble()


def test_the_agents_terminal_finds_the_payload(lister, model):
    lister.start(prompt="Sum up.")
    lister.find(7)
    model.script(Call("terminal", {"command": CAT}), "Done.")
    assert '"No. 7"' in lister.run().tool_calls[0].result


def test_a_chat_runs_the_items_again(lister, say):
    lister.start(command="false")
    lister.find(1)
    lister.run()
    assert "still to be done: 1." in say("/cron retry job")


@pytest.mark.parametrize(
    ("message", "kind"),
    [
        ("feed https://example.org/f checked weekdays at 07:00 sum up the news", "feed"),
        ("calendar https://example.org/c.ics 15m before brief me", "calendar"),
        ("feed the cat every day at 8am", "cron"),
        ("mail me a joke every day at 8am", "cron"),
    ],
)
def test_a_chat_tells_a_watcher_from_everyday_words(rig, say, message, kind):
    say(f"/cron add {message}")
    (stored,) = jobs.list_jobs(rig.context)
    assert (stored.job.schedule.kind, message.count(stored.job.prompt), "7" in stored.job.prompt) == (
        kind,
        1,
        False,
    )


def test_a_worker_on_another_machine_keeps_the_payload_in_the_home(lister, rig, tmp_path_factory):
    lister.start(command=CAT)
    lister.find(1)
    rig.tick()
    other = Home(tmp_path_factory.mktemp("other"), joined=True)
    other.make_folders()
    with beat(rig):
        # The first attempt sends the file, and the second fetches it.
        for _ in range(2):
            payload = open_payload(rig.runs()[0], other.profile("default"), rig.service_runtime, Event())
            assert '"No. 1"' in payload.for_model("", 1000)[1]
    assert len(list(rig.profile.files.glob("job/*-payload-*"))) == 1
