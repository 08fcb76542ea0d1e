"""Watchers checked one step at a time, or by the real loop, with a record of what the store was told."""

from contextlib import ExitStack, contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Event, Thread

from tests.support.waiting import until
from wakeline.runtime.service import ServiceRuntime
from wakeline.store.keys import key
from wakeline.store.watchers import Watchers
from worker.sandbox.runtimes import Sandbox
from worker.watchers.active_watcher import ActiveWatcher
from worker.watchers.by_hand import ChecksByHand
from worker.watchers.check import CheckContext
from worker.watchers.loop import WatcherLoop


class Site:
    def __init__(self):
        self.body, self.status, self.headers, self.requests = "", 200, {"Content-Type": "text/html"}, []
        self.open = Event()
        self.open.set()
        site = self

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                site.requests.append(self)
                site.open.wait()
                etag = site.headers.get("ETag")
                same = etag and etag == self.headers["If-None-Match"]
                self.send_response(304 if same else site.status)
                for header in site.headers.items():
                    self.send_header(*header)
                self.end_headers()
                self.wfile.write(b"" if same else site.body.encode())

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()

    def close(self):
        self.open.set()
        self._server.shutdown()
        self._server.server_close()


class Watching(ExitStack):
    def __init__(self, rig, monkeypatch):
        super().__init__()
        self.rig, self.folder = rig, rig.profile.workspace
        self.changes, self.troubles = [], []
        self.sandbox = Sandbox(rig.service_runtime.id, rig.home.state / "sandbox")
        self.site = Site()
        self.callback(self.sandbox.close)
        self.callback(self.site.close)
        report, set_trouble = Watchers.report, Watchers.set_trouble

        def reporting(store, worker, watched, was, baseline, change):
            if (taken := report(store, worker, watched, was, baseline, change)) and change:
                self.changes.append(change)
            return taken

        def troubling(store, watched, trouble):
            set_trouble(store, watched, trouble)
            self.troubles.append(trouble)

        monkeypatch.setattr(Watchers, "report", reporting)
        monkeypatch.setattr(Watchers, "set_trouble", troubling)

    def create(self, schedule, **fields):
        action = {} if fields.keys() & {"text", "command"} else {"text": "Look:"}
        self.rig.create(schedule, **action, **fields)

    def start(self, schedule, made_by=None, **fields):
        """Make the watcher, and do its first check."""
        self.create(schedule, **fields)
        self.restart(made_by)
        assert self.check() == []

    def watched(self, job_id="job"):
        return next(w for w in self.rig.store.watchers.of_queues(["default"]) if w.stored.job.id == job_id)

    def restart(self, made_by=None):
        rig, watched = self.rig, self.watched()
        rig.store.watchers.hold(rig.service_runtime.id, ["default"])
        job = watched.stored.job.model_copy(update={"made_by": made_by})
        context = CheckContext(job, job.schedule, rig.profile, self.sandbox, rig.store.connection, Event())
        self.active_watcher = ActiveWatcher(watched, context, rig.service_runtime, Event())

    def check(self):
        """The lines of the change that one check found."""
        before = len(self.changes)
        self.active_watcher.check()
        return [line for change in self.changes[before:] for line in change.lines]

    def append(self, text, name="log"):
        with (self.folder / name).open("ab") as file:
            file.write(text if isinstance(text, bytes) else text.encode())

    @contextmanager
    def loop(self):
        stop = Event()
        loop = WatcherLoop(self.rig.home, self.rig.service_runtime, self.sandbox, ["default"])
        thread = Thread(target=loop.run, args=(stop,))
        thread.start()
        try:
            yield
        finally:
            stop.set()
            thread.join()

    def answer_checks(self, queue="default"):
        """Until the test ends, does what a worker of this queue does for `cron check`."""
        runtime = ServiceRuntime("worker", self.rig.home, Event())
        runtime.id = self.rig.service_runtime.id
        runtime.store.watchers.hold(runtime.id, [queue])
        thread = Thread(target=ChecksByHand(self.rig.home, runtime, self.sandbox).serve)
        thread.start()

        def stop():
            runtime.stop.set()
            with self.rig.store.connection.client() as client:  # ends the thread's wait for a request
                client.publish(key("watch_requests", runtime.id), "default/none")
            thread.join()

        self.callback(stop)
        until(lambda: runtime.store.watch_views.is_listening(runtime.id))
        return stop
