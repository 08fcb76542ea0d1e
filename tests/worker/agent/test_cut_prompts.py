"""Judging a cut prompt by the tokens that a hosted gateway reports. tests/real_model has Ollama and llama.cpp."""

import pytest

from tests.support.chatting import speaker

WORDS = "apple pear " * 3000
CHINESE = "磁盘空间已经快要用完" * 2000


def counted(tokens, **more):
    choice = {"message": {"content": "Done."}, "finish_reason": "stop"}
    return {"choices": [choice], "usage": {"prompt_tokens": tokens, "completion_tokens": 0, **more}}


@pytest.mark.parametrize("prompt", [WORDS, CHINESE], ids=["words", "chinese"])
def test_a_prompt_that_was_cut_fails_the_run_and_is_paid_for(agent, prompt):
    agent.create(prompt)
    run = agent.run(counted(4096))
    assert run.status == "failed"
    assert "cut the prompt to 4,096 tokens" in run.reason and "OLLAMA_CONTEXT_LENGTH" in run.reason
    assert (run.usage.input_tokens, len(agent.model.requests)) == (4096, 1)


@pytest.mark.parametrize(
    ("prompt", "answer"),
    [
        (WORDS, counted(0)),
        (WORDS, counted(37)),
        (WORDS, counted(1024, prompt_tokens_details={"cached_tokens": 6000})),
        (WORDS, counted(8192)),
        (CHINESE[:8000], counted(4096)),
        (f"a{' ' * 9000}{'=' * 9000}b", counted(1024)),
    ],
    ids=["no usage", "cache left out", "cache apart", "fits exactly", "dense chinese", "long runs"],
)
def test_a_low_count_alone_is_no_alarm(agent, prompt, answer):
    agent.create(prompt)
    assert agent.run(answer).output == "Done."


def test_a_fallback_gets_the_prompt_that_was_cut(agent):
    agent.configure(model="fallbacks: [big]")
    agent.create(WORDS)
    run = agent.run(counted(4096), "Whole.")
    assert (run.output, agent.model.requests[-1].model) == ("Whole.", "big")
    assert "cut the prompt" in run.notes[0]


def test_a_chat_asks_again_with_less_history(rig, agent, webhook):
    say = speaker(rig, agent, webhook)
    agent.model.script("a b " * 800, counted(1024), "Shorter.")
    say("Hello")
    assert say("And now?") == "Shorter."
    assert len(agent.model.requests[-1].text) < len(agent.model.requests[-2].text)
