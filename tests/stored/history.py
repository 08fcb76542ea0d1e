"""What has happened in the home that make.py stores. Each function leaves the traces of one subject."""

from datetime import timedelta
from io import BytesIO

from console.web.access import WebAccess
from tests.stored.home import AGENT, CHAT, HOOK, SPEAKS, turn_to, work_context
from tests.stored.steps import deliver, hook_headers, platform_id_of, send_hook, send_ping, start, ticket_of
from tests.support.items import rss
from tests.support.logs import move_outputs
from tests.support.model import Call
from wakeline.model.chats import ReplyContext
from wakeline.model.heartbeats import Service
from wakeline.model.job_changes import Author
from wakeline.model.message_extras import ChatFile, MessageExtras
from wakeline.model.runs import Response, ToolCall, Usage
from wakeline.model.targets import Target
from wakeline.operations import alerts, jobs, questions, runs
from wakeline.operations.applying import apply_jobs
from wakeline.operations.buttons import press_button
from wakeline.operations.files import file_link
from wakeline.operations.hooks import hook_address
from wakeline.operations.incoming import raise_event, receive_message
from wakeline.operations.pauses import pause_all
from wakeline.operations.tries import start_try
from wakeline.operations.undo import undo
from wakeline.runtime.run_files import RunFiles
from wakeline.store.attempts import Lease
from wakeline.store.format import open_format
from wakeline.store.keys import key
from wakeline.store.scripts import LEASE_SECONDS


def upgrade(rig):
    """Migrates the store, which is still empty, under a worker of the first release."""
    rig.store.services.heartbeat(Service(id="old", kind="worker", machine="attic", pid=1, version="0.1.0"))
    rig.redis.set(key("format"), 1)
    open_format(rig.store.connection)


def run_jobs(rig):
    """Runs that end in every status, messages that fare in every way, and a conversation."""
    store, day = rig.store, rig.now.date()
    rig.tick(after=300)
    rig.finish(rig.claim(), output="Bread!")
    for job_id in ("job", "job", "dead", "delayed", "held"):
        rig.finish(start(rig, job_id), f"结果 of {job_id}")
        deliver(rig)
    rig.finish(start(rig, "script"), status="timed_out", reason="it ran for over 5m", stderr="slow")
    rig.finish(start(rig, "retried"), code=3)
    rig.tick(after=5)
    rig.finish(rig.claim(), code=3, stderr="again")
    store.runs.cancel("default", rig.by_hand("boot"))
    rig.pop()
    store.jobs.fire_boot("box", "first-boot", 1, ["default"])
    rig.finish(rig.claim(ticket_of(rig, "boot")))

    run = start(rig, "prompt")
    usage = Usage(model="small", requests=1, input_tokens=100, output_tokens=20, cost=0.5)
    store.spend.charge(Lease.of(run), "prompt", day, (100, 20), 0.5, usage, "model")
    call = ToolCall(name="web_fetch", arguments="{}", ok=True, result="a page", seconds=0.5)
    rig.finish(run, output="No news.", tool_calls=[call], notes=["A note."])
    response = Response(outcome="progress", notify=True, summary="all up")
    rig.finish(start(rig, "wake"), output="Up.", response=response)
    deliver(rig)
    receive_message(rig.context, CHAT, "1", "Ada", "chatter", None)
    for number, text in (("2", "hello"), ("3", "/pulse")):
        receive_message(rig.context, CHAT, number, "Ada", text, str(CHAT))
        rig.tick()
        rig.finish(rig.claim(), output=f"re {text}")
    store.chats.set_off("default", "local", True, rig.now + timedelta(days=1))
    raise_event(rig.context, "deploy", "v2")
    rig.tick()
    rig.finish(rig.claim(), output="Deployed.")
    start(rig, "lost")
    rig.tick(after=LEASE_SECONDS + 1)
    deliver(rig)


def gather_digests(rig):
    """The digest of 07:10 waits for its chat, and a result and a quiet job wait for that of 18:00."""
    for job_id in ("weather", "calm"):
        rig.create("every 7d", id=job_id, digest=True, deliver=f"{HOOK}digest-delayed", **SPEAKS)
    for output in ("Sun.", "Rain."):
        rig.finish(start(rig, "weather"), output)
        rig.finish(start(rig, "calm"))
        deliver(rig)
        rig.tick(after=300)
        deliver(rig)


def keep_files(rig, agent):
    """Two runs with a log and an attachment. The first one's output has been moved. Returns the link to its file."""
    command = 'yes "a line" | head -n 600; echo a,b > "$WAKELINE_ATTACHMENTS/table.csv"'
    rig.create("manual", id="report", command=command)
    for _ in range(2):
        move_outputs(rig)
        rig.by_hand("report")
        agent.runner.handle(ticket_of(rig, "report"))
        deliver(rig)
    return file_link(rig.context, rig.runs("report")[0].id, "table.csv")


def take_requests(rig, agent):
    """A hook has taken one request and refused one, and a ping has come. Returns the paths of their URLs."""
    hook = rig.create("hook secret ${HOOK_SECRET} json ref matching main", id="hook", text="Pushed.")
    ping = jobs.create_job(rig.context, {"id": "ping", "schedule": "ping 0 3 * * *"})
    paths = {stored.job.id: hook_address(rig.context, stored.job).path for stored in (hook, ping)}
    for _ in range(2):  # the web server is restarted
        rig.wait(1)
        rig.store.hooks.note_listening(is_back=True)
    send_hook(rig, "hook", hook_headers("first"))
    agent.runner.handle(ticket_of(rig, "hook"))
    send_hook(rig, "hook", hook_headers("second", secret="another"))
    send_ping(rig, "ping", "")
    deliver(rig)
    return paths


def read_feed(rig, agent, watching):
    """The feed had `one` at its first check, and a run has been given `two`."""
    rig.create("feed ${SITE_URL}", id="feed", text="New:")
    turn_to(watching, "feed")
    for entries in (["one"], ["one", "two"]):
        watching.site.body = rss(*entries)
        watching.check()
    agent.runner.handle(ticket_of(rig, "feed"))
    deliver(rig)


def follow_chain(rig):
    """`second` has been skipped once and has run once. `both` has had `first`, and still waits for `dead`."""
    rig.create("manual", id="first", params=["size[small|large]=small", "who"])
    rig.create("after first", id="second")
    rig.create("after first and dead", id="both")
    failed = runs.run_now(rig.context, "first", params={"who": "Ada"}).run
    rig.finish(rig.claim(ticket_of(rig, "first")), code=1)
    alerts.retry(rig.context, runs.get_run(rig.context, failed.id))
    rig.finish(rig.claim(ticket_of(rig, "first")), "made")
    rig.finish(rig.claim(ticket_of(rig, "second")), "used")
    deliver(rig)


def answer_questions(rig, agent):
    """`guarded` has a standing approval. `asking` has been tried."""
    rig.create("manual", id="guarded", text="Done.", approval="Shall I?")
    run_id = rig.by_hand("guarded")
    agent.runner.handle(ticket_of(rig, "guarded"))
    rig.tick()
    questions.approve(rig.context.by(Author("dashboard")), run_id, always=True)
    agent.runner.handle(ticket_of(rig, "guarded"))

    rig.create("every 8d", id="asking", prompt="Choose a colour.", may_ask=True, toolsets="", **AGENT)
    agent.model.script(Call("ask", {"question": "Which?", "choices": ["red", "blue"]}), "Green.")
    start_try(rig.context, "asking", prompt="Choose any colour.")
    agent.runner.handle(ticket_of(rig, "asking"))
    (tried,) = questions.waiting_runs(rig.context)
    questions.deny(rig.context, tried.id)
    agent.runner.handle(ticket_of(rig, "asking"))
    deliver(rig)


def press_mute(rig, agent):
    """An alert's second button has muted `flaky`, and Ada has replied to it. Returns the alert's id."""
    rig.create("every 9d", id="flaky", urgent=True, **AGENT)
    rig.finish(start(rig, "flaky"), code=1)
    deliver(rig)
    alert_id = rig.runs("flaky")[0].deliveries[0].message_id
    offer = rig.store.buttons.get("default", alert_id).offer
    press_button(rig.context, alert_id, offer, 1, "Ada", platform_id_of(alert_id))
    rig.tick()
    agent.runner.handle(rig.pop(-1))
    reply = ReplyContext(replies_to=platform_id_of(alert_id), thread_start=platform_id_of(alert_id))
    receive_message(rig.context, CHAT, "4", "Ada", "why?", str(CHAT), reply_context=reply)
    rig.tick()
    rig.finish(rig.claim(rig.pop(-1)), output="The disk is full.")

    # The alert of a muted job is judged again when the mute ends.
    rig.finish(start(rig, "flaky"), code=2)
    deliver(rig)
    rig.store.chat_names.save("default", Target("telegram", "@news"), Target("telegram", "-100123"))
    return alert_id


def receive_file(rig):
    extras = MessageExtras(files=(ChatFile(name="list.txt", source="made-up-id"),), quote="Anything else?")
    run_id = receive_message(rig.context, CHAT, "5", "Ada", "read this", str(CHAT), extras=extras)
    run_files = RunFiles(rig.profile, rig.store, runs.get_run(rig.context, run_id).job_id, run_id)
    rig.store.downloads.end(
        "default", run_id, [run_files.keep(BytesIO(b"milk"), 4, "list.txt", "received")], {}
    )
    rig.tick()
    rig.finish(rig.claim(rig.pop(-1)), output="It says milk.")
    deliver(rig)


def change_jobs(rig):
    context = rig.context.by(Author("cli"))
    apply_jobs(context, [{"id": "edited", "schedule": "every 10d", "text": "One."}], "more.yaml", "more.yaml")
    for text in ("Two.", "Three."):
        jobs.update_job(context, "edited", {"text": text})
    undo(context, "edited")
    rig.create("every 11d", id="removed")
    jobs.remove_job(context, "removed")

    work = work_context(rig).by(Author("api"))
    jobs.update_job(work, "dump", {"jitter": "10m"})
    jobs.set_paused(work, "dump", True, rig.now + timedelta(days=9))
    pause_all(work, rig.now + timedelta(days=2))


def make_tokens(rig):
    """Returns the secrets of the home's own token, and of one that may only read."""
    access = WebAccess(rig.home)
    _, secret = access.scoped_tokens.create("wall", "read")
    return {"owner": access.token, "read": secret}
