"""Heartbeats of the services, and facts about Redis itself."""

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
        """Raises WrongFormat if a newer Wakeline has migrated the store meanwhile."""
        info = service.model_dump_json(exclude_defaults=True)
        role = f"{service.machine}/{service.kind}"
        found = self._redis.call("heartbeat", id=service.id, info=info, format=FORMAT, role=role)
        check_format(found, self._redis.address)

    def probe(self) -> None:
        """Raises StoreUnavailable unless Redis takes a write. A full one still answers reads."""
        with self._redis.client() as client:
            client.set(key("format"), FORMAT, nx=True)

    def leave(self, service_id: str) -> None:
        with self._redis.client() as client:
            client.hdel(key("services"), service_id)

    def alive(self) -> list[Service]:
        return self._heard(_ALIVE_MS)

    def missing_workers(self) -> list[Service]:
        """Those that fell silent within the last day without leaving, and whose seat no other has taken."""
        heard, alive = self._heard(_MISSING_MS), self.alive()
        here = {name for service in alive for name in (service.id, service.seat) if name}
        return [s for s in heard if s.kind == "worker" and not here & {s.id, s.seat}]

    def _heard(self, within: int) -> list[Service]:
        answer = self._redis.call("read_services", within=within)
        services = []
        for seen_at, info in answer["heard"]:
            service = Service.model_validate_json(info)
            drained = service.seat in answer["drained"]
            state = "draining" if drained and service.state == "working" else service.state
            services.append(
                service.model_copy(update={"seen_at": from_ms(seen_at), "drained": drained, "state": state})
            )
        return sorted(services, key=lambda service: (service.kind, service.id))

    def forget_outdated(self, machine: str) -> bool:
        """Stop expecting this machine to be upgraded. Returns whether it was expected to."""
        roles = [f"{machine}/{kind}" for kind in get_args(ServiceKind)]
        with self._redis.client() as client:
            return bool(client.hdel(key("outdated"), *roles))

    def set_drained(self, workers: Sequence[Service], drained: bool) -> None:
        seats = {worker.seat: worker.id for worker in workers}
        with self._redis.client() as client:
            if drained:
                client.hset(key("drained"), mapping=seats)
            else:
                client.hdel(key("drained"), *seats)

    def follow_drain(self, seat: str, worker: str) -> bool:
        """Returns whether it is drained."""
        return bool(self._redis.call("follow_drain", seat=seat, worker=worker))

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
