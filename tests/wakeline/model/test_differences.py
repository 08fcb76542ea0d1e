from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pytest

from wakeline.common.masking import Mask
from wakeline.model.differences import Difference, job_differences
from wakeline.model.entries import build_job


def job(**fields):
    entry = {"id": "job", "schedule": "every 1h", "prompt": "Look."} | fields
    return build_job(entry, ZoneInfo("UTC"), datetime(2091, 1, 1, tzinfo=UTC))


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({}, []),
        ({"jitter": "5m"}, [("jitter", "0s", "5m")]),
        ({"toolsets": []}, [("toolsets", None, "")]),
        ({"skills": ["a", "b"]}, [("skills", None, "a, b")]),
        ({"until": {"max_fires": 3}}, [("until.max_fires", None, "3")]),
        ({"budget": {"daily_tokens": 1000}}, [("budget.daily_tokens", None, "1000")]),
        ({"quiet_hours": "22:00-08:00"}, [("quiet_hours", None, "22:00-08:00")]),
        ({"memory": "1g"}, [("memory", None, "1024m")]),
        ({"prompt": "Use known-secret."}, [("prompt", "Look.", "Use ***.")]),
        (
            {"env": {"KEY": "its-own"}, "verify": "x its-own"},
            [("env.KEY", None, "***"), ("verify", None, "x ***")],
        ),
    ],
)
def test_a_difference_is_written_as_users_write_the_field(fields, expected):
    assert job_differences(job(), job(**fields), Mask(["known-secret"])) == expected


def test_a_long_text_shows_only_the_lines_around_a_change():
    lines = Difference("prompt", "a\nb\nc\nd\ne\nf\ng", "a\nB\nc\nd\ne\nf\ng\n@@ h").lines()
    assert lines == [" a", "-b", "+B", " c", "…", " g", "+@@ h"]
