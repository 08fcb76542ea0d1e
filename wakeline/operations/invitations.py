"""Invites other machines to join this home's Redis, and revokes their invitations."""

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
from wakeline.model.field_types import QueueName
from wakeline.runtime.machines.invitation import Invitation
from wakeline.runtime.machines.remote_access import CERTIFICATE, KEY, InvitedMachine, RemoteAccess, user_of
from wakeline.store import Store

# An address that is reserved for documentation. Connecting a UDP socket to it picks a route and sends nothing.
_ELSEWHERE = ("192.0.2.1", 9)


def _checked_address(text: str) -> str:
    try:
        return str(ipaddress.ip_address(text.strip("[]")))
    except ValueError:
        raise BadInput(f"{quoted(text)} is not an IP address", "Give one of this machine's.") from None


def _checked_host(text: str) -> str:
    with suppress(BadInput):
        return _checked_address(text)
    if not re.fullmatch(r"[\w.-]{1,253}", text, re.ASCII):
        raise BadInput(f"{quoted(text)} is not a host name", "Write it like nas.lan, without a port.")
    return text


def _checked_machine_name(name: str) -> str:
    if name in ("default", "any") or len(name) > 48:
        raise BadInput(
            f"{quoted(name)} cannot name a machine", "Use up to 48 characters, and not default or any."
        )
    return name.strip("-_")


class InviteOptions(Fields):
    name: Annotated[QueueName, AfterValidator(_checked_machine_name)] | None = None
    host: Annotated[str, AfterValidator(_checked_host)] | None = None
    port: Annotated[int, Field(ge=1, le=65535)] | None = None
    listen: Annotated[str, AfterValidator(_checked_address)] | None = None


@dataclass(frozen=True)
class Invited:
    name: str | None  # None: Redis is not the home's own, so there is nothing to revoke here
    address: str
    invitation: Invitation


def invite(home: Home, options: InviteOptions) -> Invited:
    """Lets one machine connect to Redis. A second invitation under the same name replaces the first."""
    store = Store.of(home)
    home.check_holds_profiles()
    if options.name == machine_name():
        raise BadInput(f"{options.name} is this machine's own name", "Choose another.", field="name")
    if not home.has_private_redis:
        return _invite_to_external_redis(store.connection.url, options)
    password = secrets.token_hex(24)
    machine = InvitedMachine(
        password_hash=hashlib.sha256(password.encode()).hexdigest(), invited_at=store.now()
    )
    with _remote_access(home) as old:
        name = options.name or _unused_name(old)
        new = _with_machine(old, name, machine, options)
        certificate = _ensure_certificate(home)
        try:
            new.apply(store.access)
            new.save(home)
        except (WakelineError, OSError):
            with suppress(WakelineError):
                old.apply(store.access)
            raise
    address = _host_and_port(options.host or _reachable_host(new), new.port)
    url = f"rediss://{user_of(name)}:{password}@{address}/0"
    return Invited(name, address, Invitation(url, certificate.read_text(), pinned=True, machine=name))


def _unused_name(access: RemoteAccess) -> str:
    names = (f"machine-{number}" for number in count(2))
    return next(name for name in names if name not in access.machines)


def _with_machine(
    old: RemoteAccess, name: str, machine: InvitedMachine, options: InviteOptions
) -> RemoteAccess:
    """`old` with this machine added. The port and address may change only if no other machine uses them."""
    defaults = old if old.machines else RemoteAccess()
    new = RemoteAccess(
        port=options.port or defaults.port,
        listen=options.listen or defaults.listen,
        machines=old.machines | {name: machine},
    )
    others = old.machines.keys() - {name}
    if others and (new.port, new.listen) != (old.port, old.listen):
        raise BadInput(
            f"{', '.join(sorted(others))} would be cut off from port {old.port} at {old.listen or 'every address'}",
            "Leave out --port and --listen, or revoke those machines first.",
        )
    return new


def _ensure_certificate(home: Home) -> Path:
    """The path of Redis's TLS certificate, which the first invitation makes."""
    certificate = RemoteAccess.file(home).with_name(CERTIFICATE)
    if not certificate.exists():
        from wakeline.runtime.machines.certificate import write_certificate

        write_certificate(certificate, certificate.with_name(KEY))
    return certificate


def _reachable_host(access: RemoteAccess) -> str:
    """The address that Redis listens on, or this machine's main one if it listens on all."""
    if access.listen is None or ipaddress.ip_address(access.listen).is_unspecified:
        return _own_address()
    return str(access.listen)


def _host_and_port(host: str, port: int) -> str:
    if ":" in host:
        return f"[{host}]:{port}"
    return f"{host}:{port}"


def revoke(home: Home, name: str) -> RemoteAccess | None:
    """Ends a machine's access, and returns the access that remains.

    It also forgets a machine that was recorded as running an outdated release. If such a machine had no invitation,
    the result is None.
    """
    was_outdated = home.redis_url() is not None and Store.of(home).services.forget_outdated(name)
    with _remote_access(home) as old:
        if name not in old.machines and was_outdated:
            return None
        if name not in old.machines:
            fix = suggestion(name, old.machines) or "See `wakeline worker invited`."
            raise NotFound(f"no machine is invited as {quoted(name)}", fix)
        store = Store.of(home)
        remaining = dict(old.machines)
        del remaining[name]
        new = old.model_copy(update={"machines": remaining})
        new.save(home)
        new.apply(store.access)
    return new


def keep_port_open(home: Home, store: Store) -> None:
    """Opens Redis's TLS port again. When Redis started, the port may have been taken or its address not yet up."""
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


def _invite_to_external_redis(given: str, options: InviteOptions) -> Invited:
    """An invitation that passes on the URL in WAKELINE_REDIS_URL. Wakeline does not manage that Redis's users."""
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
    if options.host:
        address = _host_and_port(options.host, url.port or 6379)
    authority = query.pop("ssl_ca_certs", None)
    url = url._replace(netloc=f"{login}@{address}".lstrip("@"), query=urlencode(query))
    certificate = Path(authority).read_text() if authority else None
    return Invited(None, address, Invitation(url.geturl(), certificate, machine=options.name))
