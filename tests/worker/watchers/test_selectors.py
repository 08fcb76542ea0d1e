"""What a selector reads in feeds, scripts and attributes, also with a baseline that 0.1.0 took."""

import json
from hashlib import sha256

import pytest

from tests.support.paths import TESTS
from tests.support.watching import Watching
from wakeline.operations import backups, jobs
from wakeline.store.archive import read_archive
from wakeline.store.keys import key
from wakeline.store.policy import policy_of

RSS = """<rss version="2.0" xmlns:dc="http://purl.org/dc/elements/1.1/"><channel><title>Shop</title>
<image><title>Logo</title></image><lastBuildDate>{noise}</lastBuildDate>
<item><title><![CDATA[Q&A <{value}>]]></title><link>https://example.org/?a=1&amp;b={value}</link>
<pubDate>Day&nbsp;{value}</pubDate><dc:creator>Ann & {value}</dc:creator></item>
</channel></rss>"""
ATOM = """<?xml version="1.0"?><feed xmlns="http://www.w3.org/2005/Atom" xmlns:media="urn:media">
<updated>{noise}</updated><entry><link href="/{value}"/><source><id>{value}</id></source>
<media:thumbnail fileSize="{value}"/></entry></feed>"""
XML = "<status><at>{noise}</at><input>{value}</input></status>"
HTML = """<main><script type="application/ld+json" id=data>{{"offers":{{"price":{value}}}}}</script>
<script>nonce = {noise}</script><a class="new v{value}" href="/v{value}.zip">Download</a><p>{value}</p></main>"""


@pytest.fixture
def watching(rig, monkeypatch):
    with Watching(rig, monkeypatch) as made:
        yield made


@pytest.mark.parametrize(
    ("page", "media", "options", "line"),
    [
        (RSS, "application/rss+xml", "'item > link'", "https://example.org/?a=1&b={}"),
        (RSS, "text/html", "'item > link'", "https://example.org/?a=1&b={}"),
        (RSS, "text/xml", "'item > title'", "Q&A <{}>"),
        (RSS, "text/xml", "pubDate", "Day {}"),
        (RSS, "text/xml", "'item > dc|creator'", "Ann & {}"),
        (RSS, "text/xml", r"dc\:creator", "Ann & {}"),
        (ATOM, "application/atom+xml", "'entry > link' attribute href", "/{}"),
        (ATOM, "text/plain", "'source > id'", "{}"),
        (ATOM, "text/xml", "media|thumbnail attribute fileSize", "{}"),
        (XML, "application/xml", "input", "{}"),
        (HTML, "text/html", """'script[type="application/ld+json"]'""", '"price": {}'),
        (HTML, "text/html", "#data matching price", '"price": {}'),
        (HTML, "text/html", "'main > *'", "{}"),
        (HTML, "text/html", "a attribute href", "/v{}.zip"),
        (HTML, "text/html", "a attribute class", "new v{}"),
    ],
    ids=lambda value: value[:24],
)
def test_a_selector_sees_its_value_and_nothing_else(watching, page, media, options, line):
    site = watching.site
    site.headers, site.body = {"Content-Type": media}, page.format(value=1, noise=1)
    watching.start(f"url {site.url} selector {options}")
    site.body = page.format(value=2, noise=2)
    assert watching.check() == [f"- {line.format(1)}", f"+ {line.format(2)}"]


def store_baseline_of_0_1_0(watching, lines):
    baseline = {"digest": sha256(" ".join(lines).encode()).hexdigest()[:32], "lines": lines}
    with watching.rig.store.connection.client() as client:
        client.hset(key("job", "default", "job"), "baseline", json.dumps(baseline))
    watching.restart()


@pytest.mark.parametrize(
    ("page", "selector", "seen_by_0_1_0"),
    [
        (RSS, "item > link", []),
        (RSS, "channel > title, pubDate", ["Shop", "Logo", "Day 1"]),
        (HTML, "script#data, p", ["1"]),
    ],
    ids=["link", "image", "script"],
)
def test_an_upgrade_fires_nothing_until_the_page_changes(watching, page, selector, seen_by_0_1_0):
    watching.site.body = page.format(value=1, noise=1)
    watching.create(f"url {watching.site.url} selector '{selector}'")
    store_baseline_of_0_1_0(watching, seen_by_0_1_0)
    assert watching.check() == []
    watching.site.body = page.format(value=2, noise=1)
    assert watching.check()[-1].endswith("2")


def test_a_change_during_an_upgrade_fires(watching):
    watching.site.body = RSS.format(value=2, noise=1)
    watching.create(f"url {watching.site.url} selector pubDate")
    store_baseline_of_0_1_0(watching, ["Day 1"])
    assert watching.check() == ["- Day 1", "+ Day 2"]


def test_the_watchers_of_0_1_0_keep_the_digest_that_guards_their_baseline(rig):
    backup = TESTS / "stored" / "format-1.tar.gz"
    rig.wait((read_archive(backup).at - rig.now).total_seconds())
    backups.restore_backup(rig.home, rig.url, backup, force=False)
    watchers = [watched.stored.job for watched in rig.store.watchers.of_queues(["default"])]
    assert len(watchers) == 4
    with rig.store.connection.client() as client:
        for job in watchers:
            stored = json.loads(client.hget(key("job", "default", job.id), "policy"))
            assert json.loads(policy_of(job))["trigger"] == stored["trigger"]


def test_another_attribute_drops_the_baseline(rig, watching):
    watching.site.body = HTML.format(value=1, noise=1)
    watching.start(f"url {watching.site.url} selector a attribute href")
    jobs.update_job(rig.context, "job", {"schedule": f"url {watching.site.url} selector a attribute class"})
    assert watching.watched().baseline is None
