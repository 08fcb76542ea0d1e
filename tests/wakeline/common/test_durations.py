import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from wakeline.common.durations import MAX_SECONDS, format_duration, parse_duration
from wakeline.common.errors import BadInput

seeded = settings(max_examples=200)


@pytest.mark.parametrize(
    ("value", "seconds"),
    [
        (300, 300),
        (0, 0),
        (0.5, 0.5),
        (" 300 ", 300),
        ("90s", 90),
        ("1h30m", 5400),
        ("1H 30M", 5400),
        ("1 hour and 30 minutes", 5400),
        ("2 hours", 7200),
        ("an hour", 3600),
        ("1.1h", 3960),
        ("340d", 340 * 86400),
        ("2w", 14 * 86400),
        ("500ms", 0.5),
        ("３０ｍ", 1800),
    ],
)
def test_reads(value: object, seconds: float) -> None:
    assert parse_duration(value) == seconds


@pytest.mark.parametrize(
    ("value", "cause"),
    [
        *[(value, "not a duration") for value in (True, None, [], "", "h", "nan", "inf", float("nan"))],
        *[(value, "not a duration") for value in ("1h30", "1m30m", "5 parsecs", "1h-5m", "1_000", "1,5h")],
        *[(value, "negative") for value in (-1, "-1", "-5m", float("-inf"))],
        *[(value, "100 years") for value in (float("inf"), "1e999", "99999999w", MAX_SECONDS + 1)],
        pytest.param(10**5000, "100 years", id="too-long-to-print"),
        ("3 months", "no fixed length"),
    ],
)
def test_refuses(value: object, cause: str) -> None:
    with pytest.raises(BadInput, match=cause) as refusal:
        parse_duration(value)
    assert refusal.value.fix


@pytest.mark.parametrize(
    ("seconds", "text"),
    [(0, "0s"), (0.5, "500ms"), (1.5, "1.5s"), (59.9999, "1m"), (5400, "1h30m"), (90061, "1d1h1m1s")],
)
def test_formats(seconds: float, text: str) -> None:
    assert format_duration(seconds) == text


@seeded
@given(st.integers(0, MAX_SECONDS * 1000))
def test_what_is_formatted_reads_back(milliseconds: int) -> None:
    assert parse_duration(format_duration(milliseconds / 1000)) == milliseconds / 1000


@seeded
@given(st.text() | st.text("0123456789.smhdwe -+") | st.floats() | st.integers())
def test_any_input_is_in_range_or_refused(value: object) -> None:
    try:
        seconds = parse_duration(value)
    except BadInput:
        return
    assert 0 <= seconds <= MAX_SECONDS
