"""The services' heartbeats and drains, and checks of Redis's own version and settings."""

from collections.abc import Sequence
from typing import get_args

import redis

from wakeline.model.heartbeats import Service, ServiceKind
from wakeline.store.connection import Connection, from_ms
from wakeline.store.format import FORMAT, check_format
from wakeline.store.keys import key

HEARTBEAT_SECONDS = 2
_ALIVE_MS = 3 * HEARTBEAT_SECONDS * 1000
_MISSING_MS = 86_400_000


class Services:
    def __init__(self, connection: Connection) -> None:
        self._redis = connection

    def heartbeat(self, service: Service) -> None:
        """Stores the service's heartbeat. Raises WrongFormat if a newer Wakeline has migrated the store meanwhile."""
        info = service.model_dump_json(exclude_defaults=True)
        role = f"{service.machine}/{service.kind}"
        found = self._redis.call("heartbeat", id=service.id, info=info, format=FORMAT, role=role)
        check_format(found, self._redis.address)

    def probe(self) -> None:
        """Raises StoreUnavailable unless Redis takes a write. A read would not do, since a full Redis answers those."""
        with self._redis.client() as client:
            client.set(key("format"), FORMAT, nx=True)

    def leave(self, service_id: str) -> None:
        with self._redis.client() as client:
            client.hdel(key("services"), service_id)

    def alive(self) -> list[Service]:
        return self._seen_within(_ALIVE_MS)

    def missing_workers(self) -> list[Service]:
        """The workers that fell silent within the last day, without a clean stop, and that no other has replaced."""
        recent, alive = self._seen_within(_MISSING_MS), self.alive()
        # A worker's replacement has a new id, but the same stable id, which heartbeats call `seat`.
        present = {service.id for service in alive} | {service.seat for service in alive if service.seat}
        return [
            service
            for service in recent
            if service.kind == "worker" and service.id not in present and service.seat not in present
        ]

    def _seen_within(self, milliseconds: int) -> list[Service]:
        answer = self._redis.call("read_services", within=milliseconds)
        services = []
        for seen_at, info in answer["heartbeats"]:
            service = Service.model_validate_json(info)
            drained = service.seat in answer["drained"]
            update = {"seen_at": from_ms(seen_at), "drained": drained}
            if drained and service.state == "working":
                update["state"] = "draining"
            services.append(service.model_copy(update=update))
        return sorted(services, key=lambda service: (service.kind, service.id))

    def forget_outdated(self, machine: str) -> bool:
        """Stop expecting this machine to be upgraded. Returns whether it was expected to."""
        roles = [f"{machine}/{kind}" for kind in get_args(ServiceKind)]
        with self._redis.client() as client:
            return bool(client.hdel(key("outdated"), *roles))

    def set_drained(self, workers: Sequence[Service], drained: bool) -> None:
        by_stable_id = {worker.seat: worker.id for worker in workers}
        with self._redis.client() as client:
            if drained:
                client.hset(key("drained"), mapping=by_stable_id)
            else:
                client.hdel(key("drained"), *by_stable_id)

    def follow_drain(self, stable_id: str, worker: str) -> bool:
        """Returns whether the worker is drained. It takes over the drain of an earlier worker with its stable id."""
        return bool(self._redis.call("follow_drain", stable_id=stable_id, worker=worker))

    def redis_version(self) -> str:
        with self._redis.client() as client:
            return str(client.info("server")["redis_version"])

    def unsafe_settings(self) -> dict[str, str]:
        """The Redis settings that could lose data, with the value that each should have."""
        wanted = {"appendonly": "yes", "appendfsync": "always", "maxmemory-policy": "noeviction"}
        with self._redis.client() as client:
            try:
                found = client.config_get(*wanted)
            except redis.ResponseError:  # a hosted Redis hides CONFIG
                return {}
        return {name: value for name, value in wanted.items() if found.get(name, value) != value}
