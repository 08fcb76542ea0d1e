"""`headers`, `charset` and `unordered`, and the charsets of pages across an upgrade."""

import json

import httpx2
import pytest

from tests.support.paths import TESTS
from tests.support.site import serving
from tests.support.watching import Watching
from wakeline.access.watch_access import check_watch
from wakeline.common.errors import BadInput
from wakeline.operations.receipts import receipt
from wakeline.schedules.watch.mapping import watch_from_mapping
from wakeline.schedules.watch.text import watch_as_text, watch_from_text
from wakeline.store.keys import key
from worker.watchers.snapshot import digest_of
from worker.web.charsets import page_text
from worker.web.fetch import _is_same_server

PAGES = TESTS / "cases" / "pages"
HEADER = "header 'X-Key: ${SHOP_USER}'"  # a short value under this name is not masked for being in .env


@pytest.fixture
def watching(rig, monkeypatch):
    rig.profile.env_file.write_text("SHOP_USER=k3y-9\n")
    with Watching(rig, monkeypatch) as made:
        yield made


@pytest.fixture
def site():
    with serving() as server:
        yield server


def test_headers_are_sent_and_replace_ours(watching, site):
    watching.start(f"url {site.page()} {HEADER} header 'user-agent: Mine'")
    sent = site.requests[0].headers
    assert (sent["X-Key"], sent.get_all("User-Agent")) == ("k3y-9", ["Mine"])


@pytest.mark.parametrize("header", [HEADER, "header 'Authorization: Bearer k3y-9'"])
def test_a_page_that_echoes_a_secret_does_not_show_it(watching, site, header):
    watching.start(f"url {site.page()} {header}")
    site.page(b"you are k3y-9")
    assert watching.check() == ["- hello", "+ you are ***"]
    assert "k3y-9" not in watching.watched().baseline + watching.watched().stored.job.schedule.display


def test_a_key_written_into_a_header_gets_a_warning(rig, watching, site):
    watching.create(f"url {site.page()} header 'Authorization: Bearer abcdef'")
    assert "header Authorization is stored in the job" in str(receipt(rig.context, rig.job())["warnings"])


def test_headers_stay_with_the_first_server_and_do_not_come_back(watching, site):
    with serving() as other:
        away = other.page(status=302, Location=site.page(path="/last", status=401))
        site.page(path="/next", status=302, Location=away)
        watching.start(f"url {site.page(status=302, Location='/next')} {HEADER}")
        assert [request.headers["X-Key"] for request in site.requests] == ["k3y-9", "k3y-9", None]
        assert other.requests[0].headers["X-Key"] is None
        watching.check(), watching.check()
    assert "does not get the watcher's headers" in watching.troubles[-1]


@pytest.mark.parametrize(
    ("old", "new", "same"),
    [
        ("http://a.test/", "https://a.test/", True),
        ("https://a.test/", "https://A.test:443/b", True),
        ("https://a.test/", "http://a.test/", False),
        ("https://a.test/", "https://www.a.test/", False),
        ("https://a.test/", "https://a.test:8443/", False),
    ],
)
def test_which_redirects_keep_the_headers(old, new, same):
    assert _is_same_server(httpx2.URL(old), httpx2.URL(new)) is same


@pytest.mark.parametrize(
    ("env", "cause"), [("", "not set"), ("SHOP_USER=", "not set"), ('SHOP_USER="k3y\\n9"', "line break")]
)
def test_a_bad_variable_is_reported_at_once(rig, watching, site, env, cause):
    watching.start(f"url {site.page()} {HEADER}")
    rig.profile.env_file.write_text(env)
    watching.check()
    assert cause in watching.troubles[-1] and "k3y" not in watching.troubles[-1] and len(site.requests) == 1


@pytest.mark.parametrize("queue", ["default", "other"])
def test_the_agent_may_not_save_headers(rig, watching, site, queue):
    watching.create(f"url {site.page()} {HEADER}", queue=queue, env_allowlist=["SHOP_USER"])
    with pytest.raises(BadInput, match="may not send headers"):
        check_watch(rig.job().job.model_copy(update={"made_by": "maker"}), rig.profile)


def test_a_stored_watcher_of_the_agent_sends_no_headers(watching, site):
    watching.start(f"url {site.page()} {HEADER}", made_by="maker")
    assert "may not send headers" in watching.troubles[-1] and site.requests == []


def test_the_options_survive_text_and_export():
    watch = watch_from_text(f"url http://a.test every 1 hour {HEADER} unordered header A:b charset EUC-KR")
    assert (watch.headers, watch.charset) == ({"A": "b", "X-Key": "${SHOP_USER}"}, "euc-kr")
    assert watch_from_text(watch_as_text(watch)) == watch == watch_from_mapping(watch.model_dump())


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("header Authorization: Bearer s3cret", "extra word after a header"),
        ("header s3cret", "name and a colon"),
        ("header 'Authorization: Bearer '", "lacks its value"),
        ("header 'Authorization: Bearer $TOKEN'", "not written as"),
        ("header 'A: ${s3cret'", "not written as"),
        ("header 'A: s3cret\nB: c'", "line break"),
        ("header A:s3cret header a:s3cret", "twice"),
        ("header Host:s3cret", "sets the header"),
        ("charset klingon", "not a charset"),
        ("charset base64", "not a charset"),
        ("unorderd", "Did you mean 'unordered'"),
    ],
)
def test_a_bad_option_is_refused(options, cause):
    with pytest.raises(BadInput, match=cause) as refusal:
        watch_from_text(f"url http://a.test {options}")
    assert "s3cret" not in str(refusal.value)


@pytest.mark.parametrize("kind", ["text", "json", "json path", "file", "large file", "command"])
def test_unordered_ignores_order_and_nothing_else(watching, site, kind):
    def show(*lines):
        padding = "line\n" * 60_000 * (kind == "large file")
        (watching.folder / "list").write_text(padding + "\n".join(lines))
        if "json" in kind:
            return site.page(json.dumps({"all": lines}).encode(), "application/json")
        return site.page("\n".join(lines).encode())

    url = f"url {show('a', 'b', 'b')}"
    subjects = {"text": url, "json": url, "json path": f"{url} json all", "command": "command 'cat list'"}
    watching.start(f"{subjects.get(kind, 'file list')} unordered")
    show("b", "b", "a")
    assert watching.check() == []
    show("a", "b", "a")
    assert watching.check() != []


@pytest.mark.parametrize(
    ("data", "charset", "text"),
    [
        ((PAGES / "page-euc-kr.html").read_bytes(), None, "공지 똠방각하 2"),
        ("똠".encode("cp949"), "ks_c_5601-1987", "똠"),
        ("똠".encode("cp949"), "windows-949", "똠"),
        ("똠".encode("cp949"), "euckr", "똠"),
        (b"\xad\xa1\xad\xea\xfc\xe2\xa4\xa2", "euc-jp", "①㈱髙あ"),
        ("①".encode("cp932"), "x-sjis", "①"),
        ("碁".encode("cp950"), "big5", "碁"),
        ("€ğ".encode("cp1254"), "iso-8859-9", "€ğ"),
        ("ก…".encode("cp874"), "tis-620", "ก…"),
        ("цена".encode("cp1251"), "x-cp1251", "цена"),
        ("공지".encode("iso2022_kr")[:4] + b"ok", "iso-2022-kr", "ok"),
        ('<meta charset="utf-16">é'.encode(), None, "é"),
    ],
)
def test_a_charset_means_what_it_does_to_a_browser(data, charset, text):
    assert text in page_text(data, charset, cut=False)


@pytest.mark.parametrize("kind", ["text/csv", "text/csv; charset=iso-8859-1", None])
def test_charset_comes_before_the_servers_word(watching, site, kind):
    url = site.page((PAGES / "prices-cp1251.csv").read_bytes(), kind)
    watching.start(f"url {url} charset windows-1251")
    assert json.loads(watching.watched().baseline)["lines"] == ["цена;1"]


@pytest.mark.parametrize("version", [1, 2])
@pytest.mark.parametrize(("options", "was_seen"), [("", True), ("selector p", True), ("matching 똠", False)])
def test_reading_a_charset_better_fires_nothing(rig, watching, site, version, options, was_seen):
    page = (PAGES / "page-euc-kr.html").read_bytes()
    lines = [page.decode("euc_kr", "replace").partition("<p>")[2].removesuffix("</p>")] * was_seen
    watching.create(f"url {site.page(page, 'text/html')} {options}")
    baseline = {"digest": digest_of(" ".join(lines)), "lines": lines, "version": version}
    with rig.store.connection.client() as client:
        client.hset(key("job", "default", "job"), "baseline", json.dumps(baseline))
    watching.restart()
    assert watching.check() == []
    site.page(page.replace(b"2", b"3"), "text/html")
    assert watching.check() == ["- 공지 똠방각하 2", "+ 공지 똠방각하 3"]
