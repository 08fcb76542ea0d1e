"""What real Ollama and llama.cpp servers do with a prompt that is too long, and what `doctor` learns from them."""

import pytest

from console.doctor.agent import examine_agent
from tests.real_model.llama_server import LlamaServer, needs_real_model
from tests.real_model.ollama_server import OllamaServer
from tests.support.chatting import speaker
from tests.support.model import TOKENS_IN, Call, Fail

pytestmark = needs_real_model
CUT = "Ollama cut the prompt to fit a context of 1,000 tokens. Raise OLLAMA_CONTEXT_LENGTH"


@pytest.fixture
def ollama():
    with OllamaServer(context=1000) as server:  # no power of two, so that the count alone gives nothing away
        yield server


@pytest.fixture
def llama():
    with LlamaServer() as server:
        yield server


def use(rig, server, provider="ollama", model="smol", max_tokens=60, more=""):
    settings = (
        f"provider: {provider}, default: {model}, base_url: '{server.url}/v1', max_tokens: {max_tokens}"
    )
    rig.configure(f"model: {{{settings}, extra: {{temperature: 0}}}}\n{more}")


def checks_of(rig, ask=False):
    return {result.check: result for result in examine_agent(rig.profile, ask=ask)}


@pytest.mark.parametrize("provider", ["ollama", "custom"])
@pytest.mark.parametrize("prompt", ["apple " * 2000, "磁盘空间" * 500], ids=["words", "chinese"])
def test_a_prompt_that_ollama_cut_fails_the_run(rig, agent, ollama, provider, prompt):
    use(rig, ollama, provider, max_tokens=2)
    agent.create(prompt, toolsets="")
    run = agent.run()
    assert run.status == "failed" and CUT in run.reason


@pytest.mark.parametrize("prompt", ["apple " * 750, "磁盘空间" * 70], ids=["words", "chinese"])
def test_a_prompt_that_just_fits_is_no_alarm_also_once_it_is_cached(rig, agent, ollama, prompt):
    use(rig, ollama, max_tokens=2)
    agent.create(prompt, toolsets="")
    for run in (agent.run(), agent.run()):
        assert (run.status, run.reason) == ("succeeded", None)
        assert run.usage.input_tokens > 700 and not any("Ollama" in note for note in run.notes)


def test_ollamas_model_calls_a_tool_and_is_given_its_answer(rig, agent, ollama):
    use(rig, ollama)
    agent.create("Call the function terminal with the command: echo hello", toolsets="terminal")
    run = agent.run()
    assert (run.status, run.tool_calls[0].result) == ("succeeded", "hello\n[exit code 0]")


def test_a_task_that_ollama_left_out_after_a_tools_answer_fails_the_run(rig, agent, ollama):
    """The count shows nothing here, because what is left is well within the context."""
    fallback = f"{{provider: ollama, default: smol, base_url: '{ollama.url}/v1', max_tokens: 2}}"
    agent.configure(model=f"fallbacks: [{fallback}]")
    agent.create("pear " * 400, toolsets="terminal")
    # The scripted model makes the call, and then leaves the conversation to Ollama.
    run = agent.run(Call("terminal", {"command": "yes apple | head -n 350 | xargs"}), Fail(400))
    assert run.status == "failed" and CUT in run.reason
    assert run.usage.input_tokens - TOKENS_IN < 900


def test_a_chat_on_ollama_goes_on_with_less_history(rig, agent, ollama, webhook):
    use(rig, ollama, max_tokens=5, more="agent: {toolsets: []}")
    say = speaker(rig, agent, webhook)
    for _ in range(3):
        assert "context" not in say("pear " * 400)


def test_a_modelfiles_own_size_is_named(rig, agent, ollama):
    ollama.create("narrow", "PARAMETER num_ctx 300")
    use(rig, ollama, model="narrow", max_tokens=2)
    agent.create("apple " * 500, toolsets="")
    assert "300 tokens. Raise `num_ctx`" in agent.run().reason


def test_doctor_has_ollama_load_the_model_to_learn_its_context(rig, ollama):
    ollama.create("widest", "PARAMETER num_ctx 32768")
    use(rig, ollama, model="widest")
    context = checks_of(rig)["context"]
    assert context.status == "warning" and "8,192 tokens" in context.detail
    assert "the most that this model takes" in context.fix


def test_doctor_finds_that_a_listed_model_takes_no_tools(rig, ollama):
    ollama.create("plain", template="{{ .Prompt }}")
    use(rig, ollama, model="plain")
    checks = checks_of(rig, ask=True)
    assert (checks["model"].status, checks["request"].status) == ("ok", "failed")
    assert "Choose a model that can call tools" in checks["request"].fix


@pytest.mark.parametrize(
    ("server", "setting"), [("ollama", "OLLAMA_CONTEXT_LENGTH"), ("llama", "--ctx-size")]
)
def test_doctor_gets_a_tool_call_and_warns_of_the_small_context(rig, request, server, setting):
    use(rig, request.getfixturevalue(server), "custom")
    checks = checks_of(rig, ask=True)
    assert checks["request"].status == "ok", checks["request"]
    assert checks["context"].status == "warning" and setting in checks["context"].fix


def test_llama_cpps_refusal_names_its_option(rig, agent, llama):
    use(rig, llama, "custom")
    agent.create("apple " * 5000, toolsets="")
    reason = agent.run().reason
    assert "(4096 tokens)" in reason and "--ctx-size" in reason
