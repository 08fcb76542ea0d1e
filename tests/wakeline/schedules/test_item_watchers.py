from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pytest
import yaml

from tests.support.paths import ROOT
from wakeline.common.errors import BadInput
from wakeline.model.entries import build_job
from wakeline.schedules import as_text, parse_schedule

ZONE, NOW = ZoneInfo("UTC"), datetime(2027, 3, 1, tzinfo=UTC)
MAIL = "mail imaps://example.org/INBOX user me password ${PASSWORD}"


def read(value):
    return parse_schedule(value, ZONE, NOW)


@pytest.mark.parametrize(
    ("text", "fields"),
    [
        ("feed https://a.org/f ${B} matching x", {"subject": "https://a.org/f ${B}", "matching": "x"}),
        (f"{MAIL} from shop subject 'a b'", {"user": "me", "sender": "shop", "mail_subject": "a b"}),
        ("calendar webcal://a.org/c.ics 15m before", {"subject": "https://a.org/c.ics", "before": 900}),
        ("calendar 'my days.ics' 1 hour 30 minutes before every 1m", {"before": 5400, "every": 60}),
        ("calendar c.ics", {"before": None}),
        ("url https://a.org json data items id", {"json_path": "data", "items": "id"}),
        (
            "file log checked: weekdays at 07:00 matching x",
            {"checked": "at 07:00 on Monday to Friday", "matching": "x"},
        ),
        ("command date checked every 2 hours", {"checked": None, "every": 7200}),
        (
            "process a checked weekdays at 7am Europe/Berlin",
            {"checked": "TZ=Europe/Berlin at 07:00 on Monday to Friday"},
        ),
    ],
)
def test_a_watcher_reads_back_from_its_text_and_from_its_export(text, fields):
    watch = read(text)
    assert watch.model_dump(include=set(fields)) == {"kind": watch.kind, **fields}
    assert read(as_text(watch, ZONE)) == read(watch.model_dump(mode="json")) == watch


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("feed example.org/feed", "not an http or https address"),
        ("feed https://a.org ftp://b.org", "not an http or https address"),
        ("mail imaps://example.org user me", "has no password"),
        ("mail imaps://example.org user me password hunter2", "would show in its listings"),
        ("mail imaps://me:hunter2@example.org user me password ${P}", "takes no user or password"),
        ("mail https://example.org user me password ${P}", "not the address of a mail folder"),
        (f"{MAIL} from (", "not a pattern"),
        ("calendar c.ics 15 before", "has no unit"),
        ("calendar c.ics 15m after", "extra word"),
        ("url https://a.org selector a items id", "does not go with items"),
        ("file log checked in 5 minutes", "does not repeat"),
        ("file log every 1m checked daily at 7am", "Both every and checked"),
    ],
)
def test_a_mistake_is_refused_with_its_cause(text, cause):
    with pytest.raises(BadInput, match=cause) as caught:
        read(text)
    assert "hunter2" not in str(caught.value)


def test_checked_may_stand_beside_the_schedule():
    entry = {"schedule": "file log", "checked": "weekdays at 07:00", "text": "Hi"}
    assert build_job(entry, ZONE, NOW).schedule == read("file log checked weekdays at 07:00")
    with pytest.raises(BadInput, match="nothing to check"):
        build_job(entry | {"schedule": "event x"}, ZONE, NOW)


@pytest.mark.parametrize("name", ["feed-briefing", "mail-invoices", "calendar-reminder", "new-issues"])
def test_a_recipe_is_a_job_that_watches_for_items(name):
    (entry,) = yaml.safe_load((ROOT / "examples" / "recipes" / f"{name}.yaml").read_text())["jobs"]
    assert build_job(entry, ZONE, NOW).schedule.has_items
