"""Sends results to a harness's chat through the real outbox, on the rig's clock."""

from gateway_bridge.catalog import Catalog
from tests.support.files import result_with_files
from wakeline.model.messages import Content

_MAX_STEPS = 1000


class Sender:
    def __init__(self, rig, chat):
        self._rig, self._chat = rig, chat
        self._jobs, self._runs = {}, []
        self.reasons = []  # why messages were pending on their way

    @property
    def adapter(self):
        return Catalog().adapter(self.resolved().platform, self._rig.profile.credentials)

    def resolved(self, target=None):
        self._write_credentials()
        return self._rig.context.routes.resolve(target or self._chat.target)[0]

    def parts(self, text, format="text"):
        content = Content(id="0" * 24, target=self.resolved(), text=text, format=format, status="succeeded")
        return self.adapter.parts(content)

    def send(self, text, format="text", target=None, files=None):
        """A run's output, until it is sent or dead. Returns its delivery."""
        self.start(text, format, target, files)
        return self.finish()

    def start(self, text, format="text", target=None, files=None):
        """A run's output, as far as it gets while no time passes. Returns its delivery."""
        self._write_credentials()
        kind = (format, str(target))
        if kind not in self._jobs:
            job_id = self._jobs[kind] = f"job{len(self._jobs)}"
            deliver = target or self._chat.target
            self._rig.create("every 1000d", id=job_id, deliver=deliver, silent=False, format=format)
        self._runs.append(result_with_files(self._rig, files or {}, text, self._jobs[kind]).id)
        return self._latest()

    def finish(self):
        """Move the clock from each wait to the next, until nothing waits. Returns the newest delivery."""
        outbox = self._rig.store.outbox
        for _ in range(_MAX_STEPS):
            delivery = self._latest()
            if not outbox.counts("default").waiting:
                return delivery
            leases, wait = outbox.take_chats(1)
            assert not leases
            self._rig.bridge(after=max(wait or 1, 0.001))
        raise AssertionError(f"the outbox never empties: {self.reasons[-1:]}")

    def deliveries(self):
        return [d for run_id in self._runs for d in self._rig.store.runs.get("default", run_id).deliveries]

    def _latest(self):
        delivery = self._rig.store.runs.get("default", self._runs[-1]).deliveries[0]
        if delivery.status == "pending" and delivery.reason:
            self.reasons.append(delivery.reason)
        return delivery

    def _write_credentials(self):
        text = "".join(f"{name}='{value}'\n" for name, value in self._chat.credentials.items())
        path = self._rig.profile.env_file
        if not path.exists() or path.read_text() != text:
            path.write_text(text)
