"""`migrate hermes --keep-agent` with the real Hermes Agent, whose user talks to it over a real ntfy."""

import json
import re
import subprocess
from threading import Event

import pytest
import yaml

from tests.support.hermes import HermesGateway, HermesHome
from tests.support.model import Call, Fail
from tests.support.ntfy_server import NtfyServer, installed
from tests.support.waiting import until

TOPIC = "private-talk"
CHAT = f"hermes:ntfy:{TOPIC}"
JOBS = [
    {"id": "disk", "name": "Disk", "prompt": "Say how the disk is.", "deliver": "ntfy"},
    {"id": "news", "name": "News", "prompt": "Read the news.", "enabled_toolsets": ["web"]},
]
PATIENCE = 200
# A kanban worker has loaded the plugins, while the plain command `hermes kanban` loads none.
_AS_A_WORKER = """
from hermes_cli.main import main
from hermes_cli.plugins import discover_plugins
discover_plugins()
main()
"""


class KeptHermes(HermesGateway):
    """It is running, with its API off. The migration then advises the command that replaces that gateway."""

    def __init__(self, model, ntfy, wakeline):
        super().__init__(model)
        self.ntfy, self.wakeline, self.home = ntfy, wakeline, None

    def arguments(self):
        self.home = HermesHome(self.folder, self.model)
        root = self.home.root
        config = json.loads((root / "config.yaml").read_text())
        (root / "config.yaml").write_text(yaml.safe_dump(config))
        (root / ".env").write_text(
            f"API_SERVER_PORT={self.port}\nNTFY_SERVER_URL={self.ntfy.url}\nNTFY_TOKEN={self.ntfy.token}\n"
            f"NTFY_TOPIC={TOPIC}\nNTFY_HOME_CHANNEL={TOPIC}\nNTFY_ALLOWED_USERS={TOPIC}\n"
        )
        (root / "cron").mkdir()
        jobs = [job | {"schedule": {"kind": "cron", "expr": "0 9 29 2 *"}} for job in JOBS]
        (root / "cron/jobs.json").write_text(json.dumps({"jobs": jobs}))
        self.first = subprocess.Popen(
            [installed(self.program), "gateway", "run"], cwd=self.folder, env=self.home.env
        )
        # Without this file, Hermes would look through all processes for a gateway to stop.
        until((root / "gateway.pid").exists, PATIENCE)
        said = self.wakeline("migrate", "hermes", root, "--keep-agent", "--yes", "--allow-host").stdout
        # What the migration advises when it cannot edit config.yaml does the same as its edit.
        self.home("plugins", "disable", "wakeline")
        self.home("plugins", "enable", "wakeline")
        assert self.first.poll() is None
        return re.search("run `hermes (.+?)`", said)[1].split()

    def kill(self):
        self.first.kill()
        self.first.wait()
        super().kill()


class Talk:
    """The user's side of the chat, and a model that answers by what it was last told."""

    def __init__(self, ntfy, model):
        self.ntfy, self.model, self.rules = ntfy, model, {}
        model.script(self._step)

    def _step(self, request):
        last = request.body["messages"][-1]
        if last["role"] == "tool":
            return f"Tool said: {last['content']}"
        # The user's own words come first, and what the plugin adds follows them.
        found = [(last["content"].find(words), words) for words in self.rules if words in last["content"]]
        step = self.rules[min(found)[1]] if found else "Hm."
        return step(request) if callable(step) else step

    def heard(self):
        messages = self.ntfy.messages(TOPIC)
        return [message["message"] for message in messages if message.get("title") != "user"]

    def write(self, text):
        headers = {"Authorization": f"Bearer {self.ntfy.token}", "Title": "user"}
        self.ntfy.client.post(f"/{TOPIC}", content=text, headers=headers).raise_for_status()

    def wait_for(self, words, after=0):
        return until(lambda: next((text for text in self.heard()[after:] if words in text), None), PATIENCE)

    def say(self, text, step, expect):
        before = len(self.heard())
        self.rules[text] = step
        self.write(text)
        return self.wait_for(expect, before)

    def request_with(self, words):
        return next(each for each in self.model.requests if words in each.said("user")[-1])


@pytest.mark.slow
@pytest.mark.timeout(900)
def test_hermes_is_kept(wakeline, model):
    wakeline.configure("sandbox: {runtime: host}\npulse: {idle_gap: 8s}")
    wakeline.up()
    with NtfyServer() as ntfy, KeptHermes(model, ntfy, wakeline) as hermes:
        talk = Talk(ntfy, model)
        try:
            until(lambda: "ntfy" in checked(hermes), PATIENCE)
            assert hermes.first.poll() is not None
            a_wake_comes_in_the_next_gap(wakeline, talk)
            a_migrated_job_runs_in_hermes_and_its_post_is_in_view(wakeline, talk, hermes)
            slash_pulse_works(wakeline, talk)
            a_job_sends_through_hermes(wakeline, talk, ntfy)
            hermes_raises_events(wakeline, talk, hermes)
        finally:
            print(
                hermes.log, talk.heard(), *(path.read_text() for path in hermes.home.root.glob("logs/err*"))
            )


def checked(hermes):
    """The platforms that the plugin says are connected. It answers only with the right key."""
    route, body = "/api/platforms/wakeline/events", {"action": "check"}
    assert hermes.client.post(route, json=body).status_code in (401, 503)
    key = (hermes.home.root / ".env").read_text().partition("API_SERVER_KEY='")[2].partition("'")[0]
    answer = hermes.client.post(route, json=body, headers={"Authorization": f"Bearer {key}"}).json()
    assert "fix" not in answer
    return answer.get("platforms", [])


def a_wake_comes_in_the_next_gap(wakeline, talk):
    talk.rules["check on the deploy"] = lambda request: (
        "v42 is up on all five hosts." if "deploying v42" in request.text else "Which deploy?"
    )
    arm = Call("pulse", {"action": "create", "when": "in 1m", "note": "check on the deploy"})
    talk.say("I am deploying v42, check on it in a minute", arm, "next_run_at")
    (wake,) = [job for job in wakeline.json("cron", "list") if job["kind"] == "wake"]
    assert wake["chat"] == CHAT and wake["session"]

    # The user talks on, and Hermes is still thinking long after the wake is due.
    go_on = Event()
    talk.rules["Think about lunch"] = lambda _: go_on.wait(PATIENCE) and "Soup."
    talk.write("Think about lunch")
    (run,) = until(lambda: wakeline.runs(wake["id"]), PATIENCE)
    until(lambda: (wakeline.store.now() - run.scheduled_at).total_seconds() > 12, PATIENCE)
    assert [run.status for run in wakeline.runs(wake["id"])] == ["queued"]
    go_on.set()
    talk.wait_for("v42 is up")
    assert talk.heard()[-2:] == ["Soup.", "v42 is up on all five hosts."]
    assert "Soup." in talk.request_with("check on the deploy").said("assistant")

    talk.say("How many hosts was that?", "Five.", "Five.")
    assert "v42 is up on all five hosts." in talk.request_with("How many hosts").said("assistant")


def a_migrated_job_runs_in_hermes_and_its_post_is_in_view(wakeline, talk, hermes):
    run_disk = Call("wakeline_cronjob", {"action": "run", "job_id": "Disk"})
    talk.say("Run it early", run_disk, "has not activated")
    wakeline("migrate", "hermes", hermes.home.root, "--activate")
    states = {job["id"]: job["state"] for job in wakeline.json("cron", "list")}
    assert (states["disk"], states["news"]) == ("scheduled", "paused")

    talk.rules["Say how the disk is."] = "The disk is 91% full."
    before = len(talk.heard())
    talk.say("Run it now", run_disk, "run_id")
    talk.wait_for("91% full", before)
    until(lambda: wakeline.runs("disk")[0].deliveries[0].status == "sent")
    talk.say("What was that post?", "The disk.", "The disk.")
    assert "91% full" in talk.request_with("What was that post?").said("user")[-1]
    talk.say("Thanks a lot", "Welcome.", "Welcome.")
    assert "91% full" not in talk.request_with("Thanks a lot").said("user")[-1]
    assert "Hm." not in talk.heard(), "Hermes took a post for its user's message"

    # A job cannot schedule others, with either tool.
    for tool, refusal in (("cronjob", "cannot schedule"), ("wakeline_cronjob", "only while you answer")):
        talk.rules["Say how the disk is."] = Call(tool, {"action": "list"})
        assert refusal in wakeline.json("cron", "run", "disk", "--wait")["output"]


def slash_pulse_works(wakeline, talk):
    talk.say("/pulse add in 2h water the plants", None, "To cancel: /pulse cancel")
    assert len({job["session"] for job in wakeline.json("cron", "list") if job["kind"] == "wake"}) == 1
    talk.say("/pulse list", None, "water the plants")
    talk.say("/pulse add whenever", None, "That did not work")


def a_job_sends_through_hermes(wakeline, talk, ntfy):
    def delivery(job_id, target):
        wakeline.run_once("--text", "Bread is done", "--deliver", target, job_id=job_id)
        deliveries = lambda: wakeline.runs(job_id)[0].deliveries  # noqa: E731
        return until(lambda: [each for each in deliveries() if each.status != "pending"], PATIENCE)[0]

    assert delivery("bread", "hermes:ntfy:private-kitchen").status == "sent"
    assert [message["message"] for message in ntfy.messages("private-kitchen")] == ["Bread is done"]
    dead = delivery("typo", "hermes:whatsap:123")
    assert dead.status == "dead" and "Hermes has no platform whatsap" in dead.reason
    assert "its plugin, with ntfy" in wakeline("doctor", code=None).stdout


def hermes_raises_events(wakeline, talk, hermes):
    for name in ("subagent_done", "kanban_completed", "api_error"):
        wakeline.create(f"event hermes.{name}", "--command", "true", job_id=name)

    def change(job_id):
        return str(until(lambda: wakeline.runs(job_id), PATIENCE)[0].change)

    talk.rules["Count the sheep"] = "Twelve sheep."
    talk.say("Have a helper count", Call("delegate_task", {"goal": "Count the sheep"}), "Tool said")
    assert "Twelve sheep." in change("subagent_done")

    task = json.loads(hermes.home("kanban", "create", "Paint the fence", "--json"))
    hermes.home.python(_AS_A_WORKER, "kanban", "complete", task["id"], "--summary", "It is green.")
    assert "It is green." in change("kanban_completed")

    talk.rules["Break now"] = Fail(400, "no such luck")
    talk.write("Break now")
    assert "no such luck" in change("api_error")

    # That turn has failed, and its chat is free again all the same.
    talk.rules["look again"] = "Still here."
    wakeline("pulse", "add", "in 5s", "look again", "--chat", CHAT)
    talk.wait_for("Still here.")
