"""Moments in the words of a chat."""

from datetime import datetime
from zoneinfo import ZoneInfo

import pytest

from wakeline.config.settings import Settings
from wakeline.slash.time_words import TimeWords

NOW = datetime.fromisoformat("2027-01-05T00:30:00+01:00")  # a Tuesday; in UTC it is still Monday


@pytest.mark.parametrize(
    ("moment", "zone", "words"),
    [
        ("2027-01-05T16:00:41Z", None, "today at 17:00"),
        ("2027-01-04T23:30:20Z", None, "today at 00:30:20"),
        ("2027-01-06T08:00:00Z", None, "tomorrow (Wed) at 09:00"),
        ("2027-01-12T08:00:00Z", None, "Tue 12 Jan at 09:00"),
        ("2028-01-05T08:00:00Z", None, "Wed 5 Jan 2028 at 09:00"),
        ("2027-01-05T14:00:00Z", ZoneInfo("America/New_York"), "Tue 5 Jan at 09:00 (America/New_York)"),
        ("2027-10-31T01:30:00Z", None, "Sun 31 Oct at 02:30 CET"),
    ],
)
def test_a_moment_in_words(moment, zone, words):
    time_words = TimeWords(Settings(timezone="Europe/Berlin"), NOW)
    assert time_words.say(datetime.fromisoformat(moment), zone=zone) == words


def test_a_zone_that_the_owner_has_not_chosen_is_named():
    settings = Settings()
    assert TimeWords(settings, NOW).say(NOW).endswith(f" ({settings.zone.key})")
