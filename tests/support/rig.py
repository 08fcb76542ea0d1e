import json
import secrets
from datetime import UTC, datetime, timedelta
from threading import Event

from beat.ticker import Ticker
from gateway_bridge.catalog import Catalog
from gateway_bridge.deciding.reader import EventReader
from gateway_bridge.sending.auditing import Auditing
from gateway_bridge.sending.chat_sender import ChatSender
from wakeline import __version__
from wakeline.config.home import Home
from wakeline.model.heartbeats import Service
from wakeline.model.runs import Result
from wakeline.operations import jobs
from wakeline.operations.audit import current_findings
from wakeline.operations.context import Context
from wakeline.runtime.service import ServiceRuntime
from wakeline.store import connection, scripts
from wakeline.store.attempts import Lease, WakeLimits
from wakeline.store.connection import Connection, to_ms
from wakeline.store.keys import key
from wakeline.store.queues import Queues, Ticket

# A Monday far enough ahead that Redis, by its own clock, expires no key early.
START = datetime(2091, 1, 1, 7, 0, tzinfo=UTC)
_REAL_CLOCK = "local now = clock[1] * 1000 + math.floor(clock[2] / 1000)"
_REAL_PUSH = "table.insert(messages[queue], celery_message(ticket, job.name))"
_TEST_PUSH = "table.insert(messages[queue], id) call('RPUSH', 'test:tickets', cjson.encode(ticket))"
_publish = Queues.publish


def _on_test_clock(name):
    source = scripts.script_source(name)
    assert _REAL_CLOCK in source
    if name == "publish_runs":
        assert _REAL_PUSH in source
        source = source.replace(_REAL_PUSH, _TEST_PUSH)
    return source.replace(_REAL_CLOCK, "local now = tonumber(call('GET', 'test:now'))")


class Rig:
    def __init__(self, url, root, monkeypatch):
        monkeypatch.setenv("WAKELINE_REDIS_URL", url)
        monkeypatch.setattr(connection, "script_source", _on_test_clock)
        monkeypatch.setattr(Connection, "now", lambda _: self.now)
        # Tickets land in `broker`, where a test can drop or double them. System tests use Celery itself.
        monkeypatch.setattr(Queues, "publish", lambda queues: self._publish(queues))
        self.home = Home(root)
        self.home.make_folders()
        self.profile = self.home.profile("default")
        self.configure()
        self.redis = Connection(url)._client
        self.reset()
        self.service_runtime = ServiceRuntime("bridge", self.home, Event())
        self.url, self.store = url, self.service_runtime.store
        self.context = Context(self.profile, Catalog(), self.store)
        self.reader = EventReader(self.home, Catalog(), self.store)
        self.auditing = Auditing(self.home, Catalog(), self.store, "bridge")
        self.ticker = Ticker(self.home, self.store, elapsed=lambda: self.now.timestamp() - self.leapt)

    def reset(self):
        self.redis.flushall()
        self.now, self.broker, self.leapt = START, [], 0
        self.wait(0)

    def configure(self, text="", runtime="host"):
        self.profile.config_file.write_text(f"timezone: UTC\nsandbox: {{runtime: {runtime}}}\n{text}")

    def wait(self, seconds, outage=False):
        self.now += timedelta(seconds=seconds)
        self.redis.set("test:now", to_ms(self.now))
        if not outage:
            self.redis.hset(key("uptime"), "seen_at", to_ms(self.now))

    def leap(self, seconds):
        """Set the clock, while no time passes."""
        self.leapt += seconds
        self.wait(seconds, outage=True)

    def create(self, schedule="every 1h", **fields):
        action = (
            {} if fields.keys() & {"script", "text", "command", "prompt", "note"} else {"command": "true"}
        )
        return jobs.create_job(self.context, {"id": "job", "schedule": schedule, **action, **fields})

    def job(self, job_id="job"):
        return self.store.jobs.get("default", job_id)

    def runs(self, job_id="job"):
        """Oldest first."""
        return self.store.runs.newest("default", job_id, 100_000)[::-1]

    def statuses(self, job_id="job"):
        return [
            f"skipped:{run.reason}" if run.status == "skipped" else run.status for run in self.runs(job_id)
        ]

    def tick(self, after=0):
        self.wait(after)
        self.ticker._rescue_at = 0
        while self.ticker.tick() == 0:
            pass

    def _publish(self, queues):
        _publish(queues)
        self.broker += [Ticket(**json.loads(text)) for text in self.redis.lpop("test:tickets", 1000) or ()]

    def pop(self, index=0):
        ticket = self.broker.pop(index)
        self.redis.lrem(ticket.queue, -1, ticket.run_id)
        return ticket

    def claim(self, ticket=None, worker="w1"):
        settings = self.profile.settings
        gate = WakeLimits.of(settings, self.now)
        return self.store.attempts.claim(
            ticket or self.pop(), worker, secrets.token_hex(4), gate, locks=settings.locks
        )

    def finish(self, run, stdout="", code=0, **result):
        status = {"status": "failed", "reason": f"exit code {code}"} if code else {"status": "succeeded"}
        result = Result(**{**status, "exit_code": code, "stdout": stdout, **result})
        return self.store.attempts.finish(Lease.of(run), result)

    def by_hand(self, job_id="job"):
        run_id = secrets.token_hex(8)
        self.store.runs.start_by_hand("default", job_id, run_id)
        self.tick()
        return run_id

    def bridge(self, after=0):
        """Decide and send all that can be, at this moment."""
        self.wait(after)
        while True:
            while self.reader.read() == "more":
                pass
            leases, _ = self.store.outbox.take_chats(100)
            for lease in leases:
                context = Context(self.home.profile(lease.profile), Catalog(), self.store)
                ChatSender(context, Catalog(), self.service_runtime, lease, Event()).work()
            if not leases and not self.store.events.count():
                return

    def heartbeats(self, kinds=("beat", "worker", "bridge"), queues=("default",)):
        for kind in kinds:
            served = queues if kind == "worker" else ()
            service = Service(id=kind, kind=kind, machine="home", pid=1, version=__version__, queues=served)
            doubts = kind == "beat" and self.ticker.leap_guard.is_doubting
            self.store.services.heartbeat(service.model_copy(update={"doubts_clock": doubts}))

    def findings(self):
        return current_findings(self.store, self.profile)

    def audit(self, seconds=0, each=None):
        """Audits now, and as often as a bridge would while so many seconds pass. `each` runs before every audit."""
        interval, end = self.auditing.interval().total_seconds(), self.now + timedelta(seconds=seconds)
        while True:
            (each or self.heartbeats)()
            self.auditing.audit()
            if self.now >= end:
                return
            self.wait(interval)

    def result(self, stdout="", code=0, job_id="job", after=0, **result):
        """One run by hand, through the bridge. Returns the run as it is then."""
        self.wait(after)
        run_id = self.by_hand(job_id)
        self.finish(self.claim(), stdout, code, **result)
        self.bridge()
        return self.store.runs.get("default", run_id)


def outcomes(run):
    return [(delivery.status, delivery.reason) for delivery in run.deliveries]
