"""What `setup` asks and `doctor` says about search."""

import io

import pytest

from console.doctor.search import examine_search
from console.setup.search import offer_search, set_up_search
from tests.support.search import KEY, SearchStandIn
from wakeline.common.documents import read_env
from wakeline.common.errors import NotSetUp
from wakeline.config.settings import read_settings


@pytest.fixture
def answer(monkeypatch):
    return lambda *lines: monkeypatch.setattr("sys.stdin", io.StringIO("\n".join(lines) + "\n"))


def saved(rig):
    return read_settings(rig.profile.config_file).agent


def test_setup_saves_only_an_address_that_works_and_can_turn_search_off(rig, answer, capsys):
    rig.configure("model: small\nagent: {max_requests: 9}")
    with SearchStandIn("searxng") as server:
        answer("searxng", f"{server.url}/wrong", "y", server.url)
        set_up_search(rig.profile)
    assert "HTTP 404" in capsys.readouterr().out and server.queries == ["weather"]
    assert (saved(rig).search.url, saved(rig).max_requests) == (server.url, 9)
    answer("off")
    set_up_search(rig.profile)
    assert (saved(rig).search, saved(rig).max_requests) == (None, 9)


def test_setup_keeps_a_new_key_in_env(rig, answer):
    with SearchStandIn("tavily") as server:
        rig.configure(f"model: small\nagent: {{search: {server.settings('expired')}}}")
        answer("tavily", "", "y", KEY)
        set_up_search(rig.profile)
    assert read_env(rig.profile.env_file) == {"TAVILY_API_KEY": KEY}
    assert (saved(rig).search.api_key, saved(rig).search.url) == (None, server.url)


def test_a_spare_answer_in_a_script_sets_up_no_search(rig, answer, capsys):
    rig.configure("model: small")
    answer("searxng")
    offer_search(rig.profile)
    assert "setup --search" in capsys.readouterr().out and saved(rig).search is None


def test_search_needs_a_model(rig):
    with pytest.raises(NotSetUp, match="no model is set up"):
        set_up_search(rig.profile)


@pytest.mark.parametrize(
    ("settings", "fields", "fix"),
    [
        ("", {"prompt": "Search the web for tea prices."}, "setup --search"),
        ("", {"prompt": "Look up the price of tea online."}, "setup --search"),
        ("", {"prompt": "Brief me on today's AI news."}, "setup --search"),
        ("", {"prompt": "总结今天的科技新闻"}, "setup --search"),
        ("", {"prompt": "Sum up the news at https://news.test/feed."}, None),
        ("", {"prompt": "Search the log for errors, and say if the NAS is online."}, None),
        ("agent: {search: ddgs}", {"prompt": "Use web_search."}, None),
        ("agent: {search: ddgs}", {"prompt": "Use web_search.", "toolsets": "file"}, "Add `web`"),
        ("mcp_servers: {tavily: {command: 'true'}}", {"prompt": "Search the web."}, None),
    ],
)
def test_doctor_names_a_job_that_seems_to_need_search(rig, settings, fields, fix):
    rig.configure(f"model: {{default: small, provider: ollama}}\n{settings}")
    job = rig.create(**fields).job
    warnings = [check for check in examine_search(rig.profile, [job]) if check.status != "ok"]
    assert [fix in check.fix for check in warnings] == ([True] if fix else [])


def test_doctor_sends_a_query_only_when_asked(rig):
    with SearchStandIn("brave") as server:
        rig.configure(f"agent: {{search: {server.settings('mistyped')}}}")
        assert [check.status for check in examine_search(rig.profile, [])] == ["ok"] and not server.headers
        [check] = examine_search(rig.profile, [], ask=True)
        assert check.status == "failed" and "agent.search.api_key" in check.fix
        rig.configure(f"agent: {{search: {server.settings('${GONE}')}}}")
        assert "needs GONE" in examine_search(rig.profile, [])[0].detail
