"""The address rule, on addresses as data. Nothing here resolves a name or connects."""

from ipaddress import IPv4Address, ip_address

import pytest
from hypothesis import given
from hypothesis import strategies as st

from wakeline.common.addresses import AddressRefused, AddressRule, kind_of, literal_address, parse_allowed
from wakeline.common.errors import BadInput

KINDS = {
    "unspecified": "0.0.0.0 0.1.2.3 :: ::ffff:0.0.0.0 64:ff9b::",
    "loopback": "127.0.0.1 127.255.255.255 ::1 ::ffff:127.0.0.1 64:ff9b::7f00:1 2002:7f00:1::",
    "private": "10.0.0.0 172.16.0.0 172.31.255.255 192.168.1.1 fc00::1 fdff::1 fec0::1 2002:c0a8:101::1",
    "link-local": "169.254.0.1 169.254.255.255 fe80::1 fe80::1%eth0 ::ffff:a9fe:1 64:ff9b::169.254.0.1",
    "carrier-grade NAT": "100.64.0.0 100.127.255.255",
    "multicast": "224.0.0.1 239.255.255.255 ff02::1",
    "reserved": "192.0.0.9 192.0.2.1 198.19.0.1 203.0.113.1 240.0.0.1 255.255.255.255 2001:db8::1 "
    "::127.0.0.1 ::ffff:0:a00:1 64:ff9b:1::a00:1 2001:0:808:808::1 100::1 4000::1",
    None: "9.255.255.255 11.0.0.0 100.63.255.255 100.128.0.0 172.15.255.255 172.32.0.0 223.255.255.255 "
    "2600::1 ::ffff:11.0.0.1 64:ff9b::11.0.0.1 2002:b00:1::",
}


@pytest.mark.parametrize(
    ("text", "kind"), [(one, kind) for kind, some in KINDS.items() for one in some.split()]
)
def test_kinds(text, kind):
    assert kind_of(ip_address(text)) == kind


@pytest.mark.parametrize(
    "host",
    "2130706433 0x7f000001 0X7F.1 017700000001 0177.0.0.01 127.1 127.0.1 127.0.0.1. [::ffff:7f00:1]".split(),  # noqa: SIM905
)
def test_odd_spellings_are_read_as_the_address_they_mean(host):
    assert literal_address(host) == ip_address("127.0.0.1")


@pytest.mark.parametrize(
    "host",
    ["", "nas.lan", "1.2.3.4.5", "256.0.0.1", "1.2.65536", "4294967296", "08.0.0.1", "1..2", "a:b", "١٢٧.1"],
)
def test_other_hosts_are_not_addresses(host):
    assert literal_address(host) is None


@given(st.ip_addresses(v=4))
def test_no_spelling_or_wrapping_changes_the_verdict(address: IPv4Address):
    number = int(address)
    high, low = divmod(number, 2**16)
    wrapped = (f"::ffff:{address}", f"64:ff9b::{address}", f"2002:{high:x}:{low:x}::1")
    for host in (str(number), hex(number), f"0{number:o}", f"{number >> 24}.{number % 2**24}", *wrapped):
        assert kind_of(literal_address(host)) == kind_of(address)


@pytest.mark.parametrize(
    ("entry", "host", "port", "addresses", "passes"),
    [
        ("", "site.test", 80, "11.0.0.1 2600::1", True),
        ("", "site.test", 80, "11.0.0.1 10.0.0.1", False),
        ("NAS.lan.", "nas.LAN", 81, "10.0.0.1 fd00::1", True),
        ("nas.lan", "other.nas.lan", 80, "10.0.0.1", False),
        ("nas.lan", "10.0.0.1", 80, "10.0.0.1", False),
        ("nas.lan:8080", "nas.lan", 8080, "10.0.0.1", True),
        ("nas.lan:8080", "nas.lan", 80, "10.0.0.1", False),
        ("küche.lan", "xn--kche-0ra.lan", 80, "10.0.0.1", True),
        ("10.0.0.1", "nas.lan", 80, "10.0.0.1", True),
        ("10.0.0.1", "nas.lan", 80, "10.0.0.1 10.0.0.2", False),
        ("10.0.0.1:81", "10.0.0.1", 80, "10.0.0.1", False),
        ("10.0.0.1", "nas.lan", 80, "64:ff9b::10.0.0.1", False),
        ("10.0.0.5/24", "nas.lan", 80, "10.0.0.255", True),
        ("10.0.0.0/24", "nas.lan", 80, "10.0.1.0", False),
        ("0.0.0.0/0", "::1", 80, "::1", False),
        ("fd00::5", "fd00::5", 80, "fd00::5", True),
        ("[fd00::5]:81", "fd00::5", 81, "fd00::5", True),
        ("[fd00::5]:81", "fd00::5", 80, "fd00::5", False),
        ("fd00::/8", "nas.lan", 80, "fd12::1", True),
    ],
)
def test_what_the_setting_allows(entry, host, port, addresses, passes):
    rule, resolved = AddressRule(entry.split()), [ip_address(one) for one in addresses.split()]
    if passes:
        rule.check(host, port, resolved)
    else:
        with pytest.raises(AddressRefused, match=r"agent\.private_addresses"):
            rule.check(host, port, resolved)


@pytest.mark.parametrize(
    ("host", "address"), [("nas.lan", "10.0.0.1"), ("fd00::5", "fd00::5"), ("10.1", "10.0.0.1")]
)
def test_the_entry_that_a_refusal_suggests_works(host, address):
    with pytest.raises(AddressRefused, match=f"{address}.* a private address") as refusal:
        AddressRule([]).check(host, 8080, [ip_address(address)])
    AddressRule([refusal.value.fix.split("'")[1]]).check(host, 8080, [ip_address(address)])


@pytest.mark.parametrize(
    "entry",
    [
        "",
        "*",
        "*.lan",
        "http://nas.lan",
        "10.0.0.0/33",
        "nas:0",
        "nas:70000",
        "10.1",
        "10.0.0.256",
        "[nas]",
        "a..b",
    ],
)
def test_a_bad_entry_names_the_setting(entry):
    with pytest.raises(BadInput, match=r"^agent\.private_addresses: .* Write it like"):
        parse_allowed(entry)
