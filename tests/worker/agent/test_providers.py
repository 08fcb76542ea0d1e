"""Each provider is asked in its own protocol, against a stand-in that refuses what the real service refuses."""

from contextlib import ExitStack
from typing import get_args

import pytest
from pydantic_ai.messages import ModelMessagesTypeAdapter

from tests.support import hosted_models as hosted
from tests.support.hosted_models import HOSTED, Broken
from tests.support.model import Call, Fail
from wakeline.common.errors import BadInput, NotSetUp
from wakeline.config.agent_settings import Provider
from wakeline.llm import providers
from wakeline.llm.model_listing import list_models
from wakeline.llm.models import endpoints
from wakeline.model.tools import Tool
from wakeline.operations import jobs
from worker.agent.deadline import Deadline
from worker.agent.model_requests import ModelRequests
from worker.agent.providers import model_for
from worker.agent.toolbox import Toolbox

AWKWARD_SCHEMA = {
    "oneOf": [
        {"$ref": "#/definitions/ByName"},
        {"properties": {"ids": {"type": "array"}}, "required": ["ids"]},
    ],
    "properties": {"owner": {"$ref": "#/definitions/ByName"}},
    "definitions": {
        "ByName": {
            "type": "object",
            "properties": {"name": {"type": "string", "anyOf": [{"minLength": 3}, {"const": "*"}]}},
            "required": ["name"],
        }
    },
}


@pytest.fixture
def serve(agent):
    """Starts a provider's stand-in, and makes it the profile's model."""
    with ExitStack() as servers:

        def start(kind, settings=""):
            agent.model = servers.enter_context(kind())
            agent.configure(model=settings)
            return agent.model

        yield start


@pytest.fixture
def offer(monkeypatch):
    """Adds tools with these schemas to each run, as an MCP server would."""

    def add(*schemas):
        tools = [Tool(f"mcp_big_{n}", "mcp-big", "A tool.", schema, str) for n, schema in enumerate(schemas)]
        usual = Toolbox.offer
        monkeypatch.setattr(Toolbox, "offer", lambda toolbox: [*usual(toolbox), *tools])

    return add


@pytest.fixture
def stored_replies(monkeypatch):
    """Each reply is turned into JSON and back before it is used."""
    ask = ModelRequests.ask

    def through_json(*arguments, **options):
        stored = ModelMessagesTypeAdapter.dump_json([ask(*arguments, **options)])
        return ModelMessagesTypeAdapter.validate_json(stored)[0]

    monkeypatch.setattr(ModelRequests, "ask", through_json)


def first_endpoint(rig, settings, env="OPENAI_API_KEY=k"):
    rig.profile.env_file.write_text(env)
    rig.configure(f"model: {{{settings}}}")
    return endpoints(rig.profile)[0]


def test_the_settings_name_the_providers_of_the_table():
    assert set(get_args(get_args(Provider)[0])) == set(providers.PROVIDERS)


@pytest.mark.filterwarnings("error::UserWarning")
@pytest.mark.usefixtures("stored_replies")
@pytest.mark.parametrize("kind", HOSTED)
def test_a_job_with_two_rounds_of_tool_calls_passes(agent, serve, offer, kind):
    server = serve(kind, "max_tokens: 20000, reasoning: low, extra: {safety: {Level: 2}}")
    offer(AWKWARD_SCHEMA)
    agent.create()
    run = agent.run(Call("skills_list"), Call("skills_list", {"category": "news"}), "Done.")
    assert (run.reason, run.output, run.notes) == (None, "Done.", ())
    assert [call.ok for call in run.tool_calls] == [True, True]
    assert (run.usage.requests, run.usage.input_tokens, run.usage.output_tokens) == (3, 300, 60)
    last = server.requests[-1].body
    assert (server.limit_of(last), last["safety"]) == (20000, {"Level": 2})
    assert any(
        word in name.lower()
        for part in hosted.nested(last)
        for name in part
        for word in ("effort", "thinking")
    )


@pytest.mark.parametrize("kind", [hosted.DeepSeek, hosted.OpenAIResponses, hosted.Anthropic])
def test_a_chat_goes_on_from_its_stored_history(serve, say, kind):
    server = serve(kind, "reasoning: low")
    server.script(Call("skills_list"), "First.", Call("skills_list"), "Second.")
    assert (say("Hello"), say("And now?")) == ("First.", "Second.")
    assert "First." in server.requests[-1].text


@pytest.mark.parametrize("kind", [hosted.Mistral, hosted.Moonshot, hosted.Google, hosted.OpenAIResponses])
def test_a_fallback_takes_over_the_tool_calls_of_another_provider(agent, kind):
    with kind() as spare:
        agent.configure(model=f"retries: 0, fallbacks: [{{model: {spare.model}, {spare.address()}}}]")
        agent.create()
        run = agent.run(Call("skills_list"), Fail(503))
    assert (run.reason, run.output, run.usage.model) == (None, "done", spare.model)


def test_openai_is_told_to_store_nothing(agent, serve):
    server = serve(hosted.OpenAIResponses)
    agent.create()
    agent.run(Call("skills_list"), "Done.")
    assert [request.body["store"] for request in server.requests] == [False, False]
    assert "sealed-rs_" in server.requests[-1].text


@pytest.mark.parametrize(
    ("settings", "model_class"),
    [
        ("default: gpt-4o", "OpenAIResponsesModel"),
        ("default: gpt-4o, api: chat", "OpenAIChatModel"),
        ("default: gpt-4o-search-preview", "OpenAIChatModel"),
        ("default: m, provider: custom, base_url: 'https://eu.api.openai.com/v1'", "OpenAIResponsesModel"),
        ("default: gpt-6-sol, base_url: 'http://gateway.test/v1'", "OpenAIResponsesModel"),
        ("default: gpt-5.4, base_url: 'http://gateway.test/v1'", "OpenAIChatModel"),
        ("default: gpt-5.4, base_url: 'http://gateway.test/v1', reasoning: low", "OpenAIResponsesModel"),
        ("default: gpt-5.6, base_url: 'http://gateway.test/v1', reasoning: off", "OpenAIChatModel"),
        ("default: m, base_url: 'http://gateway.test/v1', api: responses", "OpenAIResponsesModel"),
        ("default: m, base_url: 'https://api.deepseek.com/v1'", "DeepSeekChatModel"),
        ("default: m, base_url: 'https://api.mistral.ai/v1'", "OpenAIChatModel"),
        ("default: openai/gpt-5.6, provider: openrouter, api_key: k", "OpenRouterModel"),
        ("default: auto, provider: openrouter, api_key: k", "OpenAIChatModel"),
    ],
)
def test_the_protocol_follows_the_address_and_the_model(rig, settings, model_class):
    endpoint = first_endpoint(rig, settings)
    assert type(model_for(endpoint)).__name__ == model_class


def test_a_gateway_may_serve_any_model_on_chat_completions(agent):
    agent.configure(model="api: chat")
    agent.create(model="gpt-5.6")
    assert agent.run(Call("skills_list"), "Done.").output == "Done."


def test_a_server_that_is_now_a_provider_keeps_the_key_that_it_had(rig):
    settings = "default: m, base_url: 'https://api.deepseek.com/v1'"
    assert first_endpoint(rig, settings, "OPENAI_API_KEY=old\nDEEPSEEK_API_KEY=other").api_key == "old"
    with pytest.raises(NotSetUp, match="needs DEEPSEEK_API_KEY"):
        first_endpoint(rig, "default: m, provider: deepseek")


@pytest.mark.parametrize(
    ("settings", "error"),
    [
        ("provider: anthropic, api: responses", "the provider anthropic does not take `api`"),
        ("provider: openclaw, reasoning: low", "the provider openclaw does not take `reasoning`"),
        ("reasoning: lots", "model.reasoning: 'lots' cannot be used"),
        ("extra: {stream: true}", "model.extra.stream: Wakeline sets this field"),
    ],
)
def test_a_setting_that_cannot_work_is_refused(rig, settings, error):
    with pytest.raises(BadInput, match=error):
        first_endpoint(rig, f"default: m, {settings}")


def test_extra_fields_get_the_types_that_they_look_like(rig):
    endpoint = first_endpoint(rig, """default: m, extra: {a: [0.5, -3, false, null, 007, no, '"42"']}""")
    assert endpoint.extra == {"a": [0.5, -3, False, None, "007", "no", "42"]}


def test_a_missing_library_says_how_to_install_it(agent, serve, monkeypatch):
    monkeypatch.setattr(providers, "find_spec", lambda module: None)
    serve(hosted.Google)
    agent.create()
    assert "-m pip install 'pydantic-ai-slim[google]'" in agent.run("hi").reason


@pytest.mark.parametrize("kind", [hosted.Google, hosted.Mistral])
def test_models_are_listed_in_the_providers_own_way(rig, serve, kind):
    server = serve(kind)
    assert list_models(endpoints(rig.profile)[0])[0] in (server.model, "small")


def test_extra_fields_are_merged_into_googles_groups(agent, serve):
    server = serve(hosted.Google, "max_tokens: 500, extra: {generationConfig: {temperature: 0.2}}")
    agent.create()
    agent.run("hi")
    config = server.requests[0].body["generationConfig"]
    assert (config["maxOutputTokens"], config["temperature"]) == (500, 0.2)


def test_a_jobs_reasoning_wins_over_the_settings_also_in_a_fallback(agent, model):
    agent.configure(model="reasoning: low, retries: 0, extra: {seed: 1}, fallbacks: [big]")
    agent.create(reasoning="High")
    agent.run(Fail(503), "hi")
    sent = [(request.body["reasoning_effort"], request.body["seed"]) for request in model.requests]
    assert sent == [("high", 1), ("high", 1)]


def test_reasoning_that_cannot_be_sent_is_noted(agent, serve):
    serve(hosted.DeepSeek)
    agent.create(model="unknown-model", reasoning="high")
    assert "`reasoning` was not sent" in agent.run("hi").notes[0]


def test_a_small_budget_does_not_make_claude_refuse_to_think(agent, serve):
    serve(hosted.Anthropic, "reasoning: high")
    agent.create(budget=3000)
    run = agent.run("hi")
    assert (run.reason, run.output) == (None, "hi")


@pytest.mark.parametrize(
    ("kind", "reason"),
    [
        (hosted.DeepSeek, "insufficient_system_resource"),
        (hosted.Zai, "network_error"),
        (hosted.Mistral, "error"),
        (hosted.Google, "MALFORMED_FUNCTION_CALL"),
        (hosted.OpenAIResponses, "failed"),
        (hosted.HostedModel, "abort"),
    ],
)
def test_an_interrupted_reply_is_paid_for_and_asked_for_again(agent, serve, kind, reason):
    serve(kind)
    agent.create()
    run = agent.run(Broken(reason), "A whole sentence.")
    assert (run.output, run.usage.requests) == ("A whole sentence.", 2)


def test_a_reply_that_always_breaks_off_fails_the_run(agent, serve):
    serve(hosted.DeepSeek, "retries: 1")
    agent.create()
    run = agent.run(Broken("insufficient_system_resource"))
    assert (run.status, run.output) == ("failed", "")
    assert run.reason == "model deepseek-v4-pro: its reply broke off (insufficient_system_resource)."


@pytest.mark.parametrize("kind", [hosted.OpenRouter, hosted.Google, hosted.Mistral, hosted.OpenAIResponses])
def test_an_error_shows_its_cause(agent, serve, kind):
    server = serve(kind, "retries: 1")
    agent.create()
    assert agent.run(Fail(503), Fail(400, "The real cause")).reason.endswith(": The real cause.")
    assert len(server.requests) == 2


def test_openrouters_cause_is_shown_if_it_comes_with_status_200(agent, serve):
    server = serve(hosted.OpenRouter)
    agent.create()
    run = agent.run(server.error(hosted.Refusal("The real cause")))
    assert run.reason.endswith("HTTP 400: Google: The real cause.")


@pytest.mark.parametrize("provider", ["openrouter", "custom"])
def test_a_reported_cost_counts_against_the_budget(agent, serve, provider):
    serve(type("Reporting", (hosted.OpenRouter,), {"provider": provider}))
    agent.create(budget="$0.20")
    run = agent.run(Call("skills_list"))
    assert (run.reason, run.usage.cost) == ("its budget of $0.20 a run is spent", 0.25)


@pytest.mark.parametrize("settings", ["", "price: {input: 1, output: 5}"])
def test_a_later_run_reads_claudes_cache_at_its_lower_price(rig, agent, serve, settings):
    server = serve(hosted.Anthropic, settings)
    agent.create()
    first = agent.run("hi")
    jobs.update_job(rig.context, "job", {"tz": "Asia/Tokyo"})
    second = agent.run("hi")
    assert server.requests[0].body["system"] != server.requests[1].body["system"]  # the time
    uncached = 20 * 1 + 20 * 5
    assert first.usage.cost == pytest.approx((uncached + 80 * 1.25) / 1e6)
    assert second.usage.cost == pytest.approx((uncached + 80 * 0.1) / 1e6)
    assert "cache_control" in server.requests[1].body["messages"][-1]["content"][-1]


def test_claude_is_asked_to_cache_through_openrouter_too(agent, serve):
    server = serve(hosted.OpenRouter)
    agent.create(model="anthropic/claude-sonnet-4.5")
    agent.run("hi")
    stable, changing = server.requests[0].said("system")
    assert "cache_control" in stable[-1] and "It is " in changing


def test_too_many_tools_is_a_clear_error(agent, serve, offer):
    serve(hosted.DeepSeek)
    offer(*[{}] * 137)
    agent.create(toolsets=[])
    assert agent.run("hi").reason.endswith(
        "The job has 137 tools, 137 of them from mcp-big, and many servers take at most 128. "
        "Narrow the job's `toolsets`, or an MCP server's `tools`."
    )


@pytest.mark.parametrize("where", ["tools.1.custom.input_schema", "tools[0].function_declarations[1].name"])
def test_a_tool_that_is_refused_by_its_number_is_named(agent, offer, where):
    offer({}, {})
    agent.create(toolsets=[])
    assert "That is the tool mcp_big_1." in agent.run(Fail(400, f"{where}: it is wrong")).reason


@pytest.mark.parametrize(
    ("delay", "timeout", "pauses"),
    [(20, 100, [20, 40, 60, 60]), (120, 600, [120, 120, 120, 120]), (20, 30, [20])],
)
def test_pauses_between_tries_grow_to_a_minute_while_they_fit(
    rig, agent, model, monkeypatch, delay, timeout, pauses
):
    slept = []
    monkeypatch.setattr(Deadline, "sleep", lambda _, seconds: slept.append(seconds))
    rig.configure(f"model: {{default: small, base_url: '{model.url}', retries: 4, retry_delay: {delay}}}")
    agent.create(timeout=timeout)
    agent.run(Fail(503))
    assert slept == pauses
