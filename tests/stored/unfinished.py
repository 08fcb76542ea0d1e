"""What is under way at the moment when make.py stores the home."""

from datetime import timedelta

from gateway_bridge.sending.audit_reports import note_findings
from tests.stored.home import CHAT, turn_to
from tests.stored.steps import deliver, send_ping, start, ticket_of
from tests.support.items import rss
from tests.support.model import Call
from wakeline import __version__
from wakeline.audit.memory import AuditMemory
from wakeline.llm.memory.provider import MemoryEdit
from wakeline.model.backups import BackupState
from wakeline.model.heartbeats import Service
from wakeline.model.message_extras import ChatFile, MessageExtras
from wakeline.model.runs import Chunk, Result
from wakeline.operations.bundle_publishing import BundlePublisher
from wakeline.operations.incoming import receive_message
from wakeline.operations.watch_views import start_check
from wakeline.store.attempts import Lease


def leave_waiting(rig, agent, watching):
    """Runs wait for a model, an answer, a lock, a download, a ping and a worker, and an item waits for its run."""
    store = rig.store
    rig.tick(after=60)  # the least time between two firings of the feed
    turn_to(watching, "feed")
    for entries in (["one", "two", "three"], ["one", "two", "three", "four"]):
        watching.site.body = rss(*entries)
        watching.check()
        rig.tick()

    agent.model.script(Call("ask", {"question": "Which?", "choices": ["red", "blue"]}))
    rig.by_hand("asking")
    agent.runner.handle(ticket_of(rig, "asking"))
    rig.tick()
    deliver(rig)

    rig.create("in 1s", id="patient", prompt="Wait.")
    rig.wait(1)
    run = store.attempts.claim(ticket_of(rig, "patient"), "w1", "claim")
    down = Result(status="failed", reason="HTTP 503", outage="model:default:")
    store.outages.wait_out(run, "claim", down)

    for job_id in ("holder", "waiter"):
        rig.create("manual", id=job_id, lock="disk")
        start(rig, job_id)
    photo = MessageExtras(files=(ChatFile(name="photo.jpg", source="made-up-id"),))
    receive_message(rig.context, CHAT, "6", "Ada", "look", str(CHAT), extras=photo)
    send_ping(rig, "ping", "start")

    start_check(rig.context, rig.job("feed").job)


def leave_running(rig):
    """A result that no bridge has read, a run that is running, and some that are queued."""
    store = rig.store
    rig.finish(start(rig, "made"), "undecided")
    running = Lease.of(start(rig, "busy"))
    store.attempts.renew({running: [Chunk(stream="stdout", text="half")]})
    store.spend.reserve(running, "busy", rig.now.date(), 50, {})
    rig.by_hand("busy")
    rig.by_hand("boxed")
    store.events.set_recorded("default", rig.runs()[0].id, False)


def leave_services(rig):
    """What running services keep in the store. Call it last, since their leases expire in real time."""
    store = rig.store
    store.runs.start_by_hand("work", "job", "0123456789abcdef")
    worker = Service(id="w1", kind="worker", machine="box", pid=1, version=__version__, seat="box/1")
    store.services.heartbeat(worker)
    store.services.set_drained([worker], True)
    store.audits.begin("bridge", timedelta(minutes=1))
    memory = AuditMemory()
    note_findings(memory, rig.findings(), rig.now, timedelta(minutes=10))
    store.audits.remember("default", memory)
    store.audits.end("bridge", rig.now)
    store.backups.set(BackupState(home_id=rig.home.id, due_at=rig.now + timedelta(days=1), last_at=rig.now))
    store.bundles.ask()
    BundlePublisher(rig.home, store).publish()
    store.bundles.edit_memory("default", MemoryEdit("user", None, "Ada likes tea."))
    store.watchers.hold(rig.service_runtime.id, ["default"])
    store.chats.hold_bot("bot", "bridge")
    store.chats.save_cursor("bot", "bridge", "offset", "4")
