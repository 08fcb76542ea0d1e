"""`agent.search`: how it is read, and how its key stays secret."""

import json

import pytest

from wakeline.common.errors import BadInput, NotSetUp
from wakeline.config.bundle_settings import bundled_settings, read_joined_settings
from wakeline.config.search_settings import SearchService
from wakeline.config.settings import read_settings


@pytest.fixture
def read(tmp_path):
    def read(text):
        (tmp_path / "config.yaml").write_text(text)
        return read_settings(tmp_path / "config.yaml")

    return read


def test_a_name_alone_takes_the_usual_address_and_variable(read):
    search = read("agent: {search: Tavily}").agent.search
    assert search.service({"TAVILY_API_KEY": "k"}) == SearchService("tavily", "https://api.tavily.com", "k")
    with pytest.raises(NotSetUp, match="needs TAVILY_API_KEY, which is not set"):
        search.service({"BRAVE_API_KEY": "k"})
    with pytest.raises(NotSetUp, match="Copy it again"):
        search.service({"TAVILY_API_KEY": "tvly-…"})


@pytest.mark.parametrize(
    ("search", "error"),
    [
        ("bing", r"agent\.search\.provider: 'bing' cannot be used.*'ddgs', 'brave'"),
        ("{api_key: abc}", r"agent\.search\.provider: it is missing"),
        ("searxng", r"agent\.search\.url: `searxng` needs the address"),
        ("{provider: searxng, url: nas.lan}", r"agent\.search\.url: it is not a web address"),
        ("{provider: ddgs, api_key: abc}", "takes no url and no api_key"),
        ("{provider: brave, apikey: abc}", "Did you mean 'api_key'"),
    ],
)
def test_a_mistake_is_refused_with_its_fix(read, search, error):
    with pytest.raises(BadInput, match=error):
        read(f"agent: {{search: {search}}}")


def test_search_at_the_top_of_the_file_is_a_warning(read):
    [caution] = read("search: {provider: ddgs}").cautions
    assert "Did you mean 'agent.search'?" in caution


def test_written_secrets_are_masked_and_reach_a_joined_machine_only_from_its_own_env(read, tmp_path):
    url, key, target = "https://me:hunter22@nas.lan", "written-key", "webhook:https://hooks.test/A1b2C3d4E5f6"
    home = read(
        f"agent: {{allow: {{targets: '{target}'}}, search: {{provider: searxng, url: '{url}', api_key: {key}}}}}"
    )
    assert home.secrets == {"hunter22", key}
    bundled, withheld = bundled_settings(home, {})
    assert withheld == ["AGENT_SEARCH_URL", "AGENT_SEARCH_API_KEY"]
    assert key not in str(bundled) and "hunter22" not in str(bundled)

    manifest, env = tmp_path / "manifest.json", tmp_path / ".env"
    manifest.write_text(json.dumps({"settings": bundled, "withheld": withheld}))
    env.write_text(f"AGENT_SEARCH_URL={url}")
    with pytest.raises(NotSetUp, match="needs AGENT_SEARCH_API_KEY"):
        read_joined_settings(tmp_path / "none.yaml", manifest, env).agent.search.service({})
    env.write_text(f"AGENT_SEARCH_URL={url}\nAGENT_SEARCH_API_KEY={key}")
    assert read_joined_settings(tmp_path / "none.yaml", manifest, env).agent == home.agent
