"""Draining workers. A drained worker finishes its running runs and takes no new ones, also after a restart."""

from wakeline.common.errors import NotFound, quoted, suggestion
from wakeline.model.heartbeats import Service
from wakeline.operations.context import Context


def list_workers(context: Context) -> list[Service]:
    return [service for service in context.store.services.alive() if service.kind == "worker"]


def set_drained(context: Context, reference: str, drained: bool) -> list[Service]:
    """Drains or undrains the worker with this id, or all workers of the machine with this name. Returns them."""
    workers = list_workers(context)
    found = [worker for worker in workers if reference in (worker.id, worker.machine)]
    if not found:
        known = {word for worker in workers for word in (worker.id, worker.machine)}
        fix = suggestion(reference, known) or "`wakeline status` shows the workers."
        raise NotFound(f"there is no worker or machine {quoted(reference)}", fix)
    context.store.services.set_drained(found, drained)
    return [worker for worker in list_workers(context) if reference in (worker.id, worker.machine)]
