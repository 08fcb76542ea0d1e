from threading import Event

from gateway_bridge.catalog import Catalog
from worker.leases import Leases
from worker.runner import Runner
from worker.sandbox.runtimes import Sandbox


class AgentRig:
    """A worker's runner on the rig, with a scripted model."""

    def __init__(self, rig, model):
        self.rig, self.model = rig, model
        self.sandbox = Sandbox(rig.service_runtime.id, rig.home.state / "sandbox")
        self.leases = Leases(rig.store)
        self.runner = Runner(rig.home, Catalog(), rig.service_runtime, self.leases, self.sandbox, Event())
        self.runner._clock = lambda: rig.now
        self.configure()

    def configure(self, text="", model="", **options):
        self.rig.configure(self.model.settings(model) + text, **options)

    def create(self, prompt="Report.", **fields):
        return self.rig.create("every 1000d", prompt=prompt, **fields)

    def run(self, *steps, job_id="job"):
        """One run by hand, through the bridge."""
        if steps:
            self.model.script(*steps)
        run_id = self.rig.by_hand(job_id)
        self.runner.handle(self.rig.pop(-1))
        self.rig.bridge()
        return self.rig.store.runs.get("default", run_id)

    def close(self):
        self.runner.prompts.close()
        self.sandbox.close()
