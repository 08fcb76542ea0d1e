"""A home on the rig whose services all work, with a chat that the auditor can speak in."""

from wakeline.store.attempts import Lease

GRACE = 40


class Audited:
    def __init__(self, rig, webhook):
        self.rig, self.webhook = rig, webhook
        self.stuck = set()  # the jobs whose runs the worker does not take
        self.running = {}  # by job id: the runs that it has taken and does not end
        self.configure()

    def configure(self, delivery="", more=""):
        home = f"delivery: {{home: '{self.webhook.target}', {delivery}}}\n"
        self.rig.configure(f"{home}audit: {{grace: {GRACE}}}\n{more}")

    def work(self):
        """One step of the beat, the worker and the bridge."""
        rig = self.rig
        rig.heartbeats()
        rig.store.watchers.hold("worker", ["default"])
        rig.tick()
        for ticket in list(rig.broker):
            if ticket.job_id not in self.stuck and ticket.queue.startswith("wakeline.default."):
                run = rig.claim(rig.pop(rig.broker.index(ticket)), "worker")
                if run:
                    rig.finish(run)
        rig.store.attempts.renew({Lease.of(run): [] for run in self.running.values()})
        rig.bridge()

    def pass_time(self, seconds):
        self.rig.audit(seconds, each=self.work)

    def start(self, job_id="job"):
        """The job's next run starts, and goes on."""
        rig = self.rig
        rig.tick((rig.job(job_id).next_run_at - rig.now).total_seconds())
        self.running[job_id] = rig.claim(rig.pop(-1), "worker")
        return self.running[job_id]

    @property
    def told(self):
        return [post.body["text"] for post in self.webhook.posts if post.body["status"] == "notice"]

    def found(self):
        return [(finding.kind, finding.job_id) for finding in self.rig.findings()]
