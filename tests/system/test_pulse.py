"""Wakes and watchers with real services, in a real Matrix room and from the terminal."""

from datetime import timedelta

import pytest

from gateway_bridge.catalog import Catalog
from tests.gateway_bridge.platforms.conformance import once_per_process
from tests.support.model import Call
from tests.support.synapse import Synapse
from tests.support.waiting import until
from wakeline.config.home import Home
from wakeline.operations import wakes
from wakeline.operations.context import Context

# The bridge reports typing each second, and must not pass for silent when the machine is busy.
GAP = timedelta(seconds=6)


@pytest.fixture
def room(wakeline, model):
    synapse = once_per_process(Synapse)
    bot, user = synapse.register(), synapse.register()
    variables = {**synapse.credentials(bot), "MATRIX_ALLOWED_USERS": user.id}
    (wakeline.home / ".env").write_text("".join(f"{name}={value}\n" for name, value in variables.items()))
    wakeline.configure(model.settings() + f"sandbox: {{runtime: host}}\npulse: {{idle_gap: {GAP.seconds}s}}")
    wakeline.up()

    class Room:
        id = synapse.call("POST", "createRoom", account=user, json={"invite": [bot.id]})["room_id"]

        def say(self, text):
            synapse.say(self.id, text, user)

        def type(self, typing):
            (synapse.start_typing if typing else synapse.stop_typing)(self.id, user)

        def replies(self):
            page = synapse.call(
                "GET", "rooms", self.id, "messages", account=user, params={"dir": "f", "limit": 500}
            )
            return [
                e["content"]["body"]
                for e in page["chunk"]
                if e["sender"] == bot.id and "body" in e["content"]
            ]

    return Room()


def test_a_wake_waits_for_its_user_to_stop_typing_and_remembers_the_chat(wakeline, model, room):
    report = Call("respond", {"outcome": "done", "notify": True, "summary": "up"}, "The deploy of v42 is up.")
    model.script("Good luck.", report, "")
    room.say("I am deploying v42 now.")
    until(room.replies, 120)
    room.type(True)
    room.say("/pulse add in 1s check the deploy")
    (stored,) = until(lambda: wakeline.store.jobs.all("default"))
    due = stored.job.schedule.run_at
    until(lambda: wakeline.runs(stored.job.id) and wakeline.store.now() > due + GAP + timedelta(seconds=2))
    assert ([run.status for run in wakeline.runs(stored.job.id)], len(model.requests)) == (["queued"], 1)

    stopped = wakeline.store.now()
    room.type(False)
    until(lambda: len(room.replies()) == 3)
    assert room.replies()[2] == "The deploy of v42 is up."
    assert wakeline.runs(stored.job.id)[0].started_at > stopped
    told = model.requests[1].text
    assert told.index("deploying v42") < told.index("Good luck.") < told.rindex("check the deploy")
    (entry,) = wakeline.json("pulse", "ledger")
    assert (entry["outcome"], entry["summary"]) == ("done", "up")
    assert "Traceback" not in wakeline.log


@pytest.mark.slow
def test_no_message_is_lost_or_answered_twice_when_services_are_killed(wakeline, model, room):
    model.script(lambda request: f"re {request.said('user')[-1]}")
    room.say("m0")
    until(room.replies, 120)
    for number, name in enumerate(("bridge", "worker", "redis"), 1):
        room.say(f"m{number}a")
        wakeline.child(name).kill()
        room.say(f"m{number}b")
        until(lambda number=number: f"re m{number}b" in room.replies(), 120)
    assert room.replies() == ["re m0", *(f"re m{number}{half}" for number in (1, 2, 3) for half in "ab")]


@pytest.mark.slow
def test_200_unchanged_watchers_do_nothing_and_one_line_makes_one_wake(wakeline, model, webhook):
    wakeline.configure(model.settings() + "sandbox: {runtime: host}\npulse: {tick: 0.2s, min_gap: 0}")
    wakeline.up()
    context, logs = Context(Home(wakeline.home).profile("default"), Catalog()), wakeline.user_home

    def append(number, line):
        with (logs / f"{number}.log").open("a") as log:
            log.write(f"{line}\n")

    def baselines():
        return {w.stored.job.name: w.baseline for w in wakeline.store.watchers.of_queues(["default"])}

    def checked_again():
        """Waits for a whole round of checks, which a line that does not match makes visible."""
        before = baselines()
        for number in range(200):
            append(number, "INFO nothing")
        until(lambda: all(baseline != before[name] for name, baseline in baselines().items()))

    for number in range(200):
        append(number, "ERROR from before the watcher")
        entry = wakes.wake_entry(
            webhook.target, f"file {logs}/{number}.log matching ERROR", f"Look at {number}."
        )
        wakes.add_wake(context, entry)
    until(lambda: all(baselines().values()))
    checked_again()
    wakeline.child("worker").kill()
    checked_again()
    assert (wakeline.runs(), model.requests) == ([], [])

    model.script("Log 137 has an error.")
    append(137, "ERROR disk on fire")
    assert until(webhook.texts, 120) == ["Log 137 has an error."]
    checked_again()
    assert (len(wakeline.runs()), len(model.requests)) == (1, 1)
    assert "<data>\nERROR disk on fire\n</data>" in model.requests[0].said("user")[0]


@pytest.mark.slow
def test_wakes_chats_and_events_from_the_terminal(wakeline, model, webhook):
    wakeline.configure(model.settings() + "sandbox: {runtime: host}\npulse: {idle_gap: 0, min_gap: 0}")
    wakeline.up()
    model.script("Noted.", "It is built.")
    assert wakeline("chat", webhook.target, "--message", "I started a build").stdout == "Noted.\n"
    wake = wakeline.json(
        "pulse", "add", "event built", "Tell me", "--chat", webhook.target, "--until", "never"
    )
    wakeline("pulse", "off", "--chat", webhook.target)
    assert wakeline.json("event", "built") == {"event": "built", "watchers": 1}
    until(lambda: wakeline.runs(wake["id"], "skipped"))
    wakeline("pulse", "on", webhook.target)
    wakeline("event", "built", "-", input="exit 0")
    assert until(webhook.texts) == ["It is built."]
    assert "I started a build" in model.requests[-1].text and "built: exit 0" in model.requests[-1].text

    told = wakeline("chat", webhook.target, input="/pulse list\n").stdout
    assert f"{wake['id']}: Tell me" in told and len(webhook.texts()) == 1
    for command, state in (("pause", "paused"), ("resume", "scheduled")):
        assert wakeline.json("pulse", command, wake["id"])["state"] == state
    assert "skipped" in wakeline("pulse", "ledger").stdout
    wakeline("pulse", "cancel", wake["id"])
    assert wakeline.json("pulse", "list") == []
