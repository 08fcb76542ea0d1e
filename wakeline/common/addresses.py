"""Decides which network addresses the agent may fetch: public ones, and those that the owner has allowed.

Nothing here resolves a name or connects.
"""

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
    *octets, rest = (_c_number(part) for part in parts)
    if any(octet > 255 for octet in octets) or rest >= 256 ** (4 - len(octets)):
        return None
    return IPv4Address(bytes(octets) + rest.to_bytes(4 - len(octets)))


def _c_number(text: str) -> int:
    """A number as C writes it: hexadecimal after 0x, and octal after 0."""
    if text.startswith("0x"):
        return int(text, 16)
    if text.startswith("0"):
        return int(text, 8)
    return int(text)


def kind_of(address: Address) -> str | None:
    """Why the address is not public, or None if it is. An IPv4 address that is wrapped in IPv6 is judged as IPv4."""
    if isinstance(address, IPv6Address):
        wrapped = _wrapped_ipv4(address)
        if wrapped is not None:
            return kind_of(wrapped)
    for network, kind in _KINDS:
        if address in network:
            return kind
    if address.version == 6 and address not in _GLOBAL_UNICAST:
        return "reserved"
    return None


def _wrapped_ipv4(address: IPv6Address) -> IPv4Address | None:
    if address in _NAT64:
        return IPv4Address(address.packed[-4:])
    return address.ipv4_mapped or address.sixtofour


def _normal_name(host: str) -> str:
    return host.lower().removesuffix(".")


@dataclass(frozen=True)
class AllowedAddress:
    destination: str | Network  # a host name stands for whatever it resolves to
    port: int | None = None

    def covers(self, host: str, port: int, address: Address) -> bool:
        if self.port not in (None, port):
            return False
        if isinstance(self.destination, str):
            return _normal_name(host) == self.destination
        return address in self.destination


def parse_allowed(entry: str) -> AllowedAddress:
    """An entry of the setting: a host name or an address, with or without a port, or a network."""
    match = _ENTRY.fullmatch(entry)
    host, port = entry, None
    if match:
        host = match["host"]
        if match["port"]:
            port = int(match["port"])
    try:
        if "/" in entry:
            return AllowedAddress(ip_network(entry, strict=False))
        if port is None or 0 < port < 2**16:
            if address := literal_address(host):
                # In a setting, `10.1` or `8080` is more likely a slip than an address.
                if ":" in host or host == str(address):
                    return AllowedAddress(ip_network(address.packed), port)
            elif match and not host.startswith("[") and not re.fullmatch(r"[\d.]+", host):
                return AllowedAddress(_normal_name(host.encode("idna").decode()), port)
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
            raise _refusal(host, port, address, kind)


def _refusal(host: str, port: int, address: Address, kind: str) -> AddressRefused:
    subject = f"{host} leads to {address},"
    if host == str(address):
        subject = f"{host} is"
    article = "an" if kind == "unspecified" else "a"
    return AddressRefused(
        f"{subject} {article} {kind} address, which may not be fetched",
        f"The owner can allow it by adding '{_as_in_setting(host)}:{port}' to {SETTING} in config.yaml.",
    )


def _as_in_setting(host: str) -> str:
    literal = literal_address(host)
    if literal is None:
        return _normal_name(host)
    if isinstance(literal, IPv6Address):
        return f"[{literal}]"
    return str(literal)
