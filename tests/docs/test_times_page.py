"""The examples in docs/times.md do what their section says."""

import re

import pytest

from tests.support.paths import TESTS
from tests.support.times import BERLIN, NOW
from wakeline.common.errors import BadInput
from wakeline.schedules import read_schedule
from wakeline.schedules.warnings import schedule_warnings

PAGE = (TESTS.parent / "docs" / "times.md").read_text(encoding="utf-8")


def examples(heading, columns):
    section = PAGE.split(f"## {heading}\n")[1].split("\n## ")[0]
    rows = [line.split("|")[1:] for line in section.splitlines() if line.startswith("|")]
    found = [text for row in rows for text in re.findall("`([^`]+)`", "|".join(row[columns]))]
    assert found
    return found


def warnings_for(text):
    reading = read_schedule(text, BERLIN, NOW)
    return schedule_warnings(reading.schedule, reading.zone or BERLIN, NOW)


def test_what_it_reads():
    for text in examples("What it reads", slice(1, 4)):
        assert read_schedule(text, BERLIN, NOW).warnings == (), text


def test_what_is_refused():
    for text in examples("What is refused", slice(1)):
        with pytest.raises(BadInput):
            read_schedule(text, BERLIN, NOW)


def test_what_gets_a_warning():
    assert [text for text in examples("What gets a warning", slice(1)) if not warnings_for(text)] == []
