"""Which addresses may be fetched on the model's word. Nothing here resolves a name or connects."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network, ip_network

from wakeline.common.errors import BadInput, WakelineError, quoted

Address = IPv4Address | IPv6Address
Network = IPv4Network | IPv6Network

SETTING = "agent.private_addresses"

# Spelled out, because what `ipaddress` calls global differs between patch releases of Python.
_RANGES = {
    "unspecified": "0.0.0.0/8 ::/128",
    "loopback": "127.0.0.0/8 ::1/128",
    "private": "10.0.0.0/8 172.16.0.0/12 192.168.0.0/16 fc00::/7 fec0::/10",
    "link-local": "169.254.0.0/16 fe80::/10",
    "carrier-grade NAT": "100.64.0.0/10",
    "multicast": "224.0.0.0/4 ff00::/8",
    # The first is Azure's host agent, which has an address that looks public.
    "reserved": "168.63.129.16/32 192.0.0.0/24 192.0.2.0/24 192.88.99.0/24 198.18.0.0/15 198.51.100.0/24 "
    "203.0.113.0/24 240.0.0.0/4 2001::/23 2001:db8::/32 3fff::/20",
}
_KINDS = [(ip_network(network), kind) for kind, networks in _RANGES.items() for network in networks.split()]
_GLOBAL_UNICAST = IPv6Network("2000::/3")
_NAT64 = IPv6Network("64:ff9b::/96")
_NUMBER = re.compile(r"0x[0-9a-f]{1,32}|0[0-7]{0,32}|[1-9][0-9]{0,9}")
_ENTRY = re.compile(r"(?P<host>\[[^\]]+\]|[\w.-]+)(?::(?P<port>[0-9]{1,5}))?")


class AddressRefused(WakelineError):
    """The address is not public, and the owner has not allowed it."""


def literal_address(host: str) -> Address | None:
    """The address that a host spells, or None for a name.

    As for the C resolver and for browsers, 2130706433, 0x7f.1 and 0177.0.0.1 all spell 127.0.0.1.
    """
    host = host.lower().removeprefix("[").removesuffix("]")
    if ":" in host:
        try:
            address = IPv6Address(host)
        except ValueError:
            return None
        return address.ipv4_mapped or address
    parts = host.removesuffix(".").split(".")
    if len(parts) > 4 or not all(_NUMBER.fullmatch(part) for part in parts):
        return None
    *octets, rest = (int(part, 16 if "x" in part else 8 if part[0] == "0" else 10) for part in parts)
    if any(octet > 255 for octet in octets) or rest >= 256 ** (4 - len(octets)):
        return None
    return IPv4Address(bytes(octets) + rest.to_bytes(4 - len(octets)))


def kind_of(address: Address) -> str | None:
    """Why the address is not public, or None if it is. One that wraps an IPv4 address is judged as that."""
    if isinstance(address, IPv6Address):
        inner = IPv4Address(address.packed[-4:]) if address in _NAT64 else None
        if inner := inner or address.ipv4_mapped or address.sixtofour:
            return kind_of(inner)
    unassigned = address.version == 6 and address not in _GLOBAL_UNICAST
    return next((kind for network, kind in _KINDS if address in network), "reserved" if unassigned else None)


def _name(host: str) -> str:
    return host.lower().removesuffix(".")


@dataclass(frozen=True)
class Allowed:
    place: str | Network  # a host name stands for whatever it resolves to
    port: int | None = None

    def covers(self, host: str, port: int, address: Address) -> bool:
        here = _name(host) == self.place if isinstance(self.place, str) else address in self.place
        return here and self.port in (None, port)


def parse_allowed(entry: str) -> Allowed:
    """An entry of the setting: a host name or an address, with or without a port, or a network."""
    match = _ENTRY.fullmatch(entry)
    host, port = (match["host"], int(match["port"]) if match["port"] else None) if match else (entry, None)
    try:
        if "/" in entry:
            return Allowed(ip_network(entry, strict=False))
        if port is None or 0 < port < 2**16:
            if address := literal_address(host):
                # In a setting, `10.1` or `8080` is more likely a slip than an address.
                if ":" in host or host == str(address):
                    return Allowed(ip_network(address.packed), port)
            elif match and not host.startswith("[") and not re.fullmatch(r"[\d.]+", host):
                return Allowed(_name(host.encode("idna").decode()), port)
    except ValueError:
        pass
    fix = "Write it like nas.lan, 192.168.1.5:8080, [fd00::5]:8080 or 10.0.0.0/8."
    raise BadInput(f"{quoted(entry)} is not a host name, an address or a network", fix, field=SETTING)


class AddressRule:
    def __init__(self, private_addresses: Iterable[str]) -> None:
        self._allowed = [parse_allowed(entry) for entry in private_addresses]

    def check(self, host: str, port: int, addresses: Iterable[Address]) -> None:
        """Raise unless every address of the host may be reached.

        The caller must connect to one of these: a second lookup may give another answer.
        """
        for address in addresses:
            kind = kind_of(address)
            if kind is None or any(allowed.covers(host, port, address) for allowed in self._allowed):
                continue
            literal = literal_address(host)
            subject = f"{host} is" if host == str(address) else f"{host} leads to {address},"
            entry = f"[{literal}]" if isinstance(literal, IPv6Address) else literal or _name(host)
            raise AddressRefused(
                f"{subject} {'an' if kind == 'unspecified' else 'a'} {kind} address, which may not be fetched",
                f"The owner can allow it by adding '{entry}:{port}' to {SETTING} in config.yaml.",
            )
