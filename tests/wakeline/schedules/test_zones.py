import pytest
import tzlocal

from wakeline.common.errors import BadInput
from wakeline.schedules import machine_zone, parse_zone


@pytest.mark.parametrize(
    ("name", "key"),
    [("Europe/Berlin", "Europe/Berlin"), (" america/new york ", "America/New_York"), ("utc", "UTC")],
)
def test_reads_a_name_in_any_case(name: str, key: str) -> None:
    assert parse_zone(name).key == key


@pytest.mark.parametrize(
    ("name", "fix"),
    [
        ("Europe/Berln", "'Europe/Berlin'?"),
        ("Eurpoe/Warsaw", "'Europe/Warsaw'?"),
        ("new york", "'America/New_York'?"),
        ("Asia/Beijing", "'Asia/Shanghai'?"),
        ("PST", "'America/Los_Angeles'?"),
        ("UTC+2", "An offset"),
        *[(name, "IANA") for name in ("", "Europe", "localtime", "../zone.tab", "a\0b", None, 2)],
    ],
)
def test_refuses_with_the_likely_name(name: object, fix: str) -> None:
    with pytest.raises(BadInput) as refusal:
        parse_zone(name)
    assert fix in refusal.value.fix
    assert refusal.value.field == "tz"


@pytest.mark.parametrize(
    ("tz", "key"),
    [
        ("Asia/Tokyo", "Asia/Tokyo"),
        (":Europe/Warsaw", "Europe/Warsaw"),
        ("/nowhere/zoneinfo/America/Lima", "America/Lima"),
        ("CET-1CEST,M3.5.0,M10.5.0/3", "UTC"),
        ("", "Africa/Accra"),
    ],
)
def test_tz_comes_before_the_machines_setting(tz: str, key: str, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setenv("TZ", tz)
    monkeypatch.setattr(tzlocal, "get_localzone_name", lambda: "Africa/Accra")
    assert machine_zone().key == key


def test_a_machine_with_no_named_zone_is_in_utc(monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.delenv("TZ", raising=False)
    monkeypatch.setattr(tzlocal, "get_localzone_name", lambda: None)
    assert machine_zone().key == "UTC"
