"""Letting other machines in, and shutting them out."""

import hashlib
import ipaddress
import re
import secrets
import socket
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Annotated
from urllib.parse import parse_qsl, urlencode, urlsplit

from pydantic import AfterValidator, Field

from wakeline.common.errors import BadInput, NotFound, WakelineError, quoted, suggestion
from wakeline.common.fields import Fields
from wakeline.config.home import Home, locked, machine_name
from wakeline.model.job_fields import QueueName
from wakeline.runtime.machines.invitation import Invitation
from wakeline.runtime.machines.remote_access import CERTIFICATE, KEY, InvitedMachine, RemoteAccess, user_of
from wakeline.store import Store

# Set aside for documentation. Asking for a route to it sends nothing.
_ELSEWHERE = ("192.0.2.1", 9)


def _address(text: str) -> str:
    try:
        return str(ipaddress.ip_address(text.strip("[]")))
    except ValueError:
        raise BadInput(f"{quoted(text)} is not an IP address", "Give one of this machine's.") from None


def _host(text: str) -> str:
    with suppress(BadInput):
        return _address(text)
    if not re.fullmatch(r"[\w.-]{1,253}", text, re.ASCII):
        raise BadInput(f"{quoted(text)} is not a host name", "Write it like nas.lan, without a port.")
    return text


def _machine(name: str) -> str:
    if name in ("default", "any") or len(name) > 48:
        raise BadInput(
            f"{quoted(name)} cannot name a machine", "Use up to 48 characters, and not default or any."
        )
    return name.strip("-_")


class InviteOptions(Fields):
    name: Annotated[QueueName, AfterValidator(_machine)] | None = None
    host: Annotated[str, AfterValidator(_host)] | None = None
    port: Annotated[int, Field(ge=1, le=65535)] | None = None
    listen: Annotated[str, AfterValidator(_address)] | None = None


@dataclass(frozen=True)
class Invited:
    name: str | None  # None: Redis is not the home's own, so there is nothing to revoke here
    address: str
    invitation: Invitation


def invite(home: Home, options: InviteOptions) -> Invited:
    """A second invitation under one name replaces the first."""
    store = Store.of(home)
    home.check_holds_profiles()
    if options.name == machine_name():
        raise BadInput(f"{options.name} is this machine's own name", "Choose another.", field="name")
    if not home.has_private_redis:
        return _to_given_redis(store.connection.url, options)
    password = secrets.token_hex(24)
    invited_machine = InvitedMachine(
        password_hash=hashlib.sha256(password.encode()).hexdigest(), invited_at=store.now()
    )
    with _remote_access(home) as old:
        name = options.name or next(n for i in count(2) if (n := f"machine-{i}") not in old.machines)
        others = old.machines.keys() - {name}
        kept = old if old.machines else RemoteAccess()
        new = RemoteAccess(
            port=options.port or kept.port,
            listen=options.listen or kept.listen,
            machines=old.machines | {name: invited_machine},
        )
        if others and (new.port, new.listen) != (old.port, old.listen):
            raise BadInput(
                f"{', '.join(sorted(others))} would be cut off from port {old.port} at {old.listen or 'every address'}",
                "Leave out --port and --listen, or revoke those machines first.",
            )
        certificate = RemoteAccess.file(home).with_name(CERTIFICATE)
        if not certificate.exists():
            from wakeline.runtime.machines.certificate import write_certificate

            write_certificate(certificate, certificate.with_name(KEY))
        try:
            new.apply(store.access)
            new.save(home)
        except (WakelineError, OSError):
            with suppress(WakelineError):
                old.apply(store.access)
            raise
    everywhere = new.listen is None or ipaddress.ip_address(new.listen).is_unspecified
    host = options.host or (_own_address() if everywhere else str(new.listen))
    address = f"[{host}]:{new.port}" if ":" in host else f"{host}:{new.port}"
    url = f"rediss://{user_of(name)}:{password}@{address}/0"
    return Invited(name, address, Invitation(url, certificate.read_text(), pinned=True, machine=name))


def revoke(home: Home, name: str) -> RemoteAccess | None:
    """None if the machine had no invitation, but had been left behind by an upgrade, and is now forgotten."""
    was_outdated = home.redis_url() is not None and Store.of(home).services.forget_outdated(name)
    with _remote_access(home) as old:
        if name not in old.machines and was_outdated:
            return None
        if name not in old.machines:
            fix = suggestion(name, old.machines) or "See `wakeline worker invited`."
            raise NotFound(f"no machine is invited as {quoted(name)}", fix)
        store = Store.of(home)
        new = old.model_copy(
            update={
                "machines": {n: invited_machine for n, invited_machine in old.machines.items() if n != name}
            }
        )
        new.save(home)
        new.apply(store.access)
    return new


def keep_port_open(home: Home, store: Store) -> None:
    """Opens the port if it was taken, or its address was not up, when Redis started."""
    if home.has_private_redis and RemoteAccess.file(home).exists():
        with _remote_access(home) as remote_access:
            remote_access.apply(store.access)


@contextmanager
def _remote_access(home: Home) -> Iterator[RemoteAccess]:
    home.make_folders()
    with locked(home.state / "invited.lock"):
        yield RemoteAccess.of(home)


def _own_address() -> str:
    with suppress(OSError), socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as probe:
        probe.connect(_ELSEWHERE)
        return str(probe.getsockname()[0])
    return socket.gethostname()


def _to_given_redis(given: str, options: InviteOptions) -> Invited:
    url = urlsplit(given)
    query = dict(parse_qsl(url.query))
    if url.scheme != "rediss" or "ssl_certfile" in query:
        raise WakelineError(
            "WAKELINE_REDIS_URL names a Redis of your own, without TLS or with client certificates",
            "Give it a rediss:// URL, or start `wakeline worker` on the other machine with a WAKELINE_REDIS_URL"
            " that works from there.",
        )
    if options.port or options.listen:
        raise BadInput("Wakeline opens no port of a Redis of your own", "Leave out --port and --listen.")
    login, _, address = url.netloc.rpartition("@")
    if host := options.host:
        address = f"{f'[{host}]' if ':' in host else host}:{url.port or 6379}"
    authority = query.pop("ssl_ca_certs", None)
    url = url._replace(netloc=f"{login}@{address}".lstrip("@"), query=urlencode(query))
    certificate = Path(authority).read_text() if authority else None
    return Invited(None, address, Invitation(url.geturl(), certificate, machine=options.name))
