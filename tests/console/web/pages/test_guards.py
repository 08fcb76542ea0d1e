import logging
import socket
from contextlib import suppress

import httpx2
import pytest

from console.web import access, address, server
from console.web.access import WebAccess
from console.web.address import Address
from console.web.guards import MAX_BODY_BYTES
from console.web.server import WebServer
from tests.support.waiting import until
from wakeline.common.errors import BadInput, WakelineError
from wakeline.config.home import Home


def bearer(site):
    return {"Authorization": f"Bearer {site.access.token}"}


def test_all_but_the_health_route_needs_the_token(rig, site):
    rig.create()
    link_pass = site.link.rpartition("=")[2]
    wrong = [{}, {"Authorization": "Bearer nope"}, {"Authorization": f"Bearer {link_pass}"}]
    wrong += [
        {"Cookie": f"{site.access.cookie}={value}"} for value in (link_pass, site.access.token, "9" * 9)
    ]
    for headers in wrong:
        for path in (
            "/",
            "/jobs/job",
            "/metrics",
            "/mcp",
            "/api/v1/jobs",
            "/api/v1/openapi.json",
            "/nowhere",
        ):
            assert site.stranger.get(path, headers=headers).status_code == 401, (path, headers)
        assert site.stranger.post("/jobs/job/remove", headers=headers).status_code == 401
    assert rig.job()
    rig.home.profile("private").make_folders()
    for path in ("/static/nothing", "/login", "/login?profile=privat"):
        assert "private" not in site.stranger.get(path, headers={"Accept": "text/html"}).text
    assert site.stranger.get("/healthz").status_code == 503  # no beat, but no refusal either
    assert site.stranger.get("/metrics", headers=bearer(site)).status_code == 200


def test_a_link_gives_a_cookie_and_lapses(site, monkeypatch):
    assert site.access.token not in site.link
    answer = site.stranger.get(site.link + "&next=//other.invalid")
    cookie = answer.headers["Set-Cookie"]
    assert answer.headers["Location"] == "/"
    assert "HttpOnly" in cookie and "SameSite=lax" in cookie and site.access.token not in cookie

    site.stranger.cookies.clear()
    monkeypatch.setitem(access.LIFETIME, "link", -1)
    answer = site.stranger.get(site.access.login_link(site.url))
    assert answer.status_code == 401 and "lapsed" in answer.text and not site.stranger.cookies


def test_other_sites_and_hosts_are_refused(rig, site):
    rig.create()
    for headers in (
        {"Origin": "http://other.invalid"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "same-site", "Sec-Fetch-Dest": "document"},
        {"Host": "other.invalid"},
        {"Host": "localhost.other.invalid"},
        {"Host": "localhost@other.invalid"},
    ):
        assert site.owner.post("/jobs/job/remove", headers=headers | bearer(site)).status_code == 403, headers
    assert rig.job()
    for host in ("localhost:9000", "[::1]:1", "127.0.0.1"):
        assert site.owner.get("/jobs", headers={"Host": host} | bearer(site)).status_code == 200
    followed_link = {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"}
    assert site.owner.get("/jobs", headers=followed_link).status_code == 200
    assert site.owner.get("/api/v1/jobs", headers=followed_link).status_code == 403
    assert site.owner.post("/jobs/job/remove", headers={"Origin": site.url}).status_code == 303
    assert rig.job() is None


def test_a_long_body_is_refused_whole(rig, site):
    start = b"kind=shell&schedule=1h&command=true&rest="
    for content in (start + b"x" * MAX_BODY_BYTES, iter([start, b"x" * MAX_BODY_BYTES])):
        assert site.owner.post("/new", content=content).status_code == 413
    assert rig.store.jobs.count("default") == 0
    assert site.owner.post("/new", content=iter([start, b"x"])).status_code == 303


def test_homes_have_their_own_token_cookie_and_port(tmp_path, monkeypatch, caplog):
    caplog.set_level(logging.INFO)
    one, two = Home(tmp_path / "one"), Home(tmp_path / "two")
    assert WebAccess(one).token == WebAccess(one).token != WebAccess(two).token
    assert WebAccess(one).cookie != WebAccess(two).cookie
    assert (one.state / "token").stat().st_mode & 0o077 == 0

    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        monkeypatch.setattr(address, "DEFAULT_PORT", port)
        with Address(one).socket as listener:
            assert listener.getsockname()[0] == "127.0.0.1"
            assert f"Port {port} is in use, so the dashboard takes {listener.getsockname()[1]}" in caplog.text
        with pytest.raises(WakelineError, match=f"port {port} is in use"):
            Address(one, port=port)
    monkeypatch.setenv("WAKELINE_PORT", "web")
    with pytest.raises(BadInput, match="WAKELINE_PORT"):
        Address(one)


def test_a_failed_server_says_so_and_starts_again(tmp_path, monkeypatch, caplog):
    monkeypatch.setenv("WAKELINE_TOKEN", "chosen-by-hand")
    monkeypatch.setenv("WAKELINE_ALLOWED_HOSTS", "nas.lan, 10.0.0.2:80")
    monkeypatch.setattr(server, "_RETRY_SECONDS", 0)
    web = WebServer(Home(tmp_path), port=0)
    headers = {"Authorization": "Bearer chosen-by-hand", "Host": "NAS.lan:443", "Accept": "text/html"}
    web.start()
    monkeypatch.delenv("WAKELINE_TOKEN")
    try:
        assert WebAccess(Home(tmp_path), as_client=True).token == "chosen-by-hand"
        with monkeypatch.context() as broken:
            broken.setattr("console.web.app.make_app", None)
            with pytest.raises(httpx2.TransportError):
                httpx2.get(web.url, timeout=60)
        assert "The dashboard has failed" in caplog.text

        # This home has no Redis.
        with httpx2.Client(transport=httpx2.HTTPTransport(), timeout=60) as client:
            answer = until(lambda: reached(client, web.url, headers))
        assert (
            answer.status_code == 503
            and "wakeline up" in answer.text
            and "comes back by itself" in answer.text
        )
    finally:
        web.close()


def reached(client, url, headers):
    with suppress(httpx2.TransportError):
        return client.get(url, headers=headers)
