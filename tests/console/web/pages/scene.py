"""Puts things into the rig for pages to show."""

from wakeline import __version__
from wakeline.model.heartbeats import Service
from wakeline.model.runs import Usage
from wakeline.store.attempts import Lease

MODEL = "model: {default: small, base_url: 'http://127.0.0.1:1/v1'}\n"


def start_services(rig, **worker):
    for kind in ("beat", "worker", "bridge"):
        facts = (
            {"queues": ["default"], "slots": 24, "running": 0, "seat": "one", **worker}
            if kind == "worker"
            else {}
        )
        service = {"id": f"nas-{kind}-1", "kind": kind, "machine": "nas", "pid": 7, "version": __version__}
        rig.store.services.heartbeat(Service(**service | facts))


def charge(rig, run, tokens, cost, model="small"):
    usage = Usage(model=model, requests=1, input_tokens=tokens - 10, output_tokens=10, cost=cost)
    lease, day = Lease.of(run), rig.now.date()
    rig.store.spend.charge(lease, run.job_id, day, (tokens - 10, 10), cost, usage, "model", run.job)
