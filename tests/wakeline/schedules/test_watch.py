import subprocess
import sys
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pytest

from wakeline.common.errors import BadInput
from wakeline.schedules import describe, next_slot, parse_schedule
from wakeline.schedules.watch.json_path import values_at

NOW, ZONE = datetime(2030, 1, 1, tzinfo=UTC), ZoneInfo("UTC")


def parse(value):
    return parse_schedule(value, ZONE, NOW)


@pytest.mark.parametrize(
    ("given", "parts"),
    [
        ("file /var/Log/A", {"subject": "/var/Log/A"}),
        (r"FILE 'a  b.log' Matching \d+\sE", {"subject": "a  b.log", "matching": r"\d+\sE"}),
        ("file “my ﬁle” every 30 seconds", {"subject": "my ﬁle", "every": 30}),
        ("file every matching every", {"subject": "every", "matching": "every"}),
        ("\"file a matching 'it's bad'\"", {"subject": "a", "matching": "it's bad"}),
        ("process 042 every minute", {"subject": "42", "every": 60}),
        (
            "url ${FEED} every 1h 30m json $.a[0]",
            {"subject": "${FEED}", "every": 5400, "json_path": "$.a[0]"},
        ),
        ("url http://h:${P}/ selector 'ul > li'", {"subject": "http://h:${P}/", "selector": "ul > li"}),
        ("command \"awk '{print $1}' f\" ignoring x", {"subject": "awk '{print $1}' f", "ignoring": "x"}),
        ("event run.failed:My_job-1", {"subject": "run.failed:My_job-1"}),
        ("event 'run.succeeded:Nightly backup'", {"subject": "run.succeeded:Nightly backup"}),
        ("event run.failed:“每日 备份”", {"subject": "run.failed:每日 备份"}),
        ("event run.failed:备份/db", {"subject": "run.failed:备份/db"}),
        ({"kind": "event", "name": "run.failed:" + "x " * 100}, {"subject": "run.failed:" + "x " * 100}),
        (
            {"kind": "url", "url": "https://h", "selector": "a", "attribute": "href"},
            {"subject": "https://h", "selector": "a", "attribute": "href"},
        ),
        ("silence 3 days", {"seconds": 259200}),
        ({"kind": "file", "path": " a ", "matching": 404}, {"subject": " a ", "matching": "404"}),
        ({"Kind": "Process", "pid": 7, "tz": "UTC"}, {"subject": "7"}),
        ({"kind": "url", "url": "https://h", "selector": "p"}, {"subject": "https://h", "selector": "p"}),
        ({"kind": "command", "command": "a\nb", "every": "5m"}, {"subject": "a\nb", "every": 300}),
        ({"kind": "event", "name": "Done"}, {"subject": "Done"}),
        ({"kind": "silence", "minutes": 2}, {"seconds": 120}),
    ],
)
def test_a_watcher_keeps_its_parts_exactly_and_survives_a_dump(given, parts):
    watch = parse(given)
    assert watch.model_dump(exclude_defaults=True, exclude={"display"}) == {"kind": watch.kind, **parts}
    assert parse(watch.model_dump(mode="json")) == parse(watch.model_dump(exclude_defaults=True)) == watch
    assert next_slot(watch, ZONE, NOW) is None


@pytest.mark.parametrize(
    ("given", "words"),
    [
        ("file", "what to watch"),
        ("file a tell me", "extra word, 'tell'"),
        ("file a matchng x", "Did you mean 'matching'"),
        ("file a ignoring x", "extra word"),
        ("file a matching", "Nothing follows"),
        ("file a matching ''", "is empty"),
        ("file a matching x matching y", "twice"),
        ("file a matching (", "not a pattern"),
        ("file a matching (?<=a)b", "lookaround"),
        ("file 'a b", "not closed"),
        ("file a\0", "cannot be printed"),
        ("file a every 30", "no unit"),
        ("file a every 30s tell me", "not a duration"),
        ("file a every 0s", "at least"),
        ("process 0", "not a pid"),
        ("url ftp://h", "not an http"),
        ("url http://h:99999", "not an http"),
        ("url http://h selector a[", "not a CSS selector"),
        ("url http://h json a..b", "not a JSON path"),
        ("url http://h json a selector b", "Keep one"),
        ("url http://h selector dc:creator", "'dc|creator'"),
        ("url http://h attribute href", "needs a selector"),
        ("url http://h selector a attribute [href]", "not the name of an attribute"),
        ("event 'deploy:my job'", "not an event's name"),
        ("event run.failed:my job", "'run.failed:Nightly backup'"),
        ("command df -h", "Quote a part"),
        ("event a/b", "not an event's name"),
        ("event a every 5s", "extra word"),
        ("silence 3d ask me", "not a duration"),
        ({"kind": "file"}, "needs one path"),
        ({"kind": "file", "path": ["a"]}, "not a list"),
        ({"kind": "file", "path": "a", "selector": "b"}, "no key 'selector'"),
        ({"kind": "process", "pid": 1, "name": "a"}, "exactly one"),
    ],
)
def test_a_bad_watcher_is_refused_with_its_cause(given, words):
    with pytest.raises(BadInput) as refusal:
        parse(given)
    assert words in str(refusal.value)
    assert refusal.value.field == "schedule"


def test_words_for_a_url_keep_its_secrets():
    watch = parse("url https://me:hunter2@h/feed/A8f3K2j9Qq?key=abc selector h1 every 1h")
    assert describe(watch) == watch.display
    assert watch.display == "when https://***@h/feed/***?*** changes at 'h1', checked every 1h"


@pytest.mark.parametrize(
    ("path", "values"),
    [
        ("$.a[0].b", [1]),
        ("a[*].b", [1, 2]),
        (".a[-1].b", [2]),
        ("a.1.b", [2]),
        ("['x.y']", [None]),
        ("a[2]", []),
    ],
)
def test_json_paths(path, values):
    assert values_at(path, {"a": [{"b": 1}, {"b": 2}], "x.y": None}) == values


def test_the_engines_are_imported_only_for_a_pattern_or_a_selector():
    code = "import sys, wakeline.access.watch_access; print({'re2', 'bs4', 'soupsieve'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
