"""Reading and writing the schedules `after JOB` and `manual`."""

from zoneinfo import ZoneInfo

import pytest

from tests.support.rig import START
from wakeline.common.errors import BadInput
from wakeline.schedules import as_text, parse_schedule

UTC = ZoneInfo("UTC")


def read(value):
    return parse_schedule(value, UTC, START)


@pytest.mark.parametrize(
    ("value", "jobs"),
    [
        ("after dump", ["dump"]),
        (" After  dump AND Photos ", ["dump", "Photos"]),
        ("after a, b, and c", ["a", "b", "c"]),
        ("after Nightly dump and 照片", ["Nightly dump", "照片"]),
        ("after \"fish and chips\" and 'a, b'", ["fish and chips", "a, b"]),
        ('after "boot"', ["boot"]),
        ("after 3fa9c0d1e2f3", ["3fa9c0d1e2f3"]),
        ("after work", ["work"]),
        ({"kind": "after", "jobs": ["boot", "2h", "2days", 7]}, ["boot", "2h", "2days", "7"]),
        ({"jobs": "2days"}, ["2days"]),
    ],
)
def test_jobs_are_read_and_written_back(value, jobs):
    assert list(read(value).jobs) == jobs
    assert read(as_text(read(value), UTC)) == read(value)


@pytest.mark.parametrize(
    ("text", "kind"),
    [("after boot", "reboot"), ("after 2h", "once"), ("after 10 minutes", "once"), ("Manual", "manual")],
)
def test_other_texts_keep_their_meaning(text, kind):
    assert read(text).kind == read(as_text(read(text), UTC)).kind == kind


@pytest.mark.parametrize(
    "value",
    ["after", "after 30", 'after "dump', "after a,,b", {"kind": "after"}, {"jobs": []}, {"jobs": [None]}],
)
def test_a_broken_list_is_refused(value):
    with pytest.raises(BadInput):
        read(value)
