"""Reasoning tags and silence markers in a model's reply. The expected texts are model-labelled."""

import json
from pathlib import Path

import pytest

from tests.support.chatting import speaker
from tests.support.model import Call
from tests.support.openclaw import TOKEN, OpenClaw
from wakeline.model.markers import is_marker
from worker.agent.reply_text import reply_text

CASES = Path(__file__).parents[2] / "cases"
ROWS = [json.loads(line) for line in (CASES / "replies.jsonl").read_text().splitlines()]
SENT = [row["sent"] for row in ROWS if row["sent"]]
DISK = "Disk is at 97%."


@pytest.mark.parametrize(
    "written",
    [
        f"<THINK>\nhmm\n</THINK>\n{DISK}",
        f"<think>a</think><think>b</think>{DISK}",
        f"<think>Is `</think>` or a lone ` a tag?</think>{DISK}",
        f"{DISK}<think>Was that right?</think>",
        f"{DISK} <think>Was that right?</think>",
        f"Let me look.</think>{DISK}",
        f"Let me look. </think> {DISK}",
        f"<think>a</think>More thought.\n</think>\n{DISK}",
        f"<thought>hmm</thought>{DISK}",
        f"<reasoning>hmm</reasoning>\n<final>{DISK}</final>",
        f"<seed:think>hmm</seed:think>{DISK}",
        f"[THINK]hmm[/THINK]{DISK}",
        f"◁think▷hmm◁/think▷{DISK}",
        f"<|channel>thought\nhmm<channel|>{DISK}",
        f"<|channel|>analysis<|message|>hmm<|end|><|start|>assistant<|channel|>final<|message|>{DISK}<|return|>",
        f"<think>I will use <final>x</final>.</think><final>{DISK}</final>",
        f"<think>hmm</think>\n<answer>\n{DISK}\n</answer>",
        f"Work it out first.\n<final>{DISK}</final>",
        f"<final>{DISK}",
        f"<final>{DISK}</final><think>Done.</think>",
        f"{DISK}<|im_end|>",
        f"{DISK} **HEARTBEAT\\_OK** ✅",
        f"{DISK} [SILENT]",
        f"HEARTBEAT_OK {DISK}",
        f"**NO_REPLY** — {DISK}",
    ],
)
def test_only_the_report_is_left(written):
    assert reply_text(written) == DISK


@pytest.mark.parametrize(
    "written",
    [
        "✅ HEARTBEAT_OK",
        "<b>HEARTBEAT_OK</b>",
        "\\[SILENT\\]",
        "```\nNO_REPLY\n```",
        '```json\n{\n  "action": "NO_REPLY"\n}\n```',
        "<final>NO_REPLY</final>",
        "Checked 12 feeds.\nNO\\_REPLY",
    ],
)
def test_a_marker_is_known_however_it_is_dressed(written):
    assert is_marker(reply_text(written))


@pytest.mark.parametrize(
    "written",
    [
        "The template needs a </think> tag.",
        'The log has "</think>" in it.',
        "Models write <think> and </think> around their reasoning.",
        "Wrap it in `<think>` and `</think>`.",
        "The reply was:\n```\n<think>a</think>\n<final>b</final>\n```",
        "Two bugs:\n<think> tags reach the chat, and the disk is full.",
        "<score><final>3</final></score>",
        "<item>a</item><reasoning>It is cheap.</reasoning>",
        "<reasoning>It is cheap.</reasoning>\n<verdict>buy</verdict>",
        "<answer>42</answer>",
        "NO_REPLY from the printer",
        "The printer's status: NO_REPLY",
        "No reply ❌",
        "Printer:\n❌ NO_REPLY",
        '{"action": "NO_REPLY", "disk": "97%"}',
        '{"printer": "NO_REPLY"}',
    ],
)
def test_a_reply_that_speaks_of_tags_or_markers_is_sent_whole(written):
    assert (reply_text(written), is_marker(written)) == (written, False)


def run_all(agent):
    for row in ROWS:
        assert agent.run(row["reply"]).status == "succeeded"


def test_a_prompt_job_sends_what_the_cases_say(agent, webhook):
    agent.create(deliver=webhook.target, dedup="off")
    run_all(agent)
    assert webhook.texts() == SENT


def test_a_remote_agents_reply_is_read_in_the_same_way(rig, agent, webhook):
    with OpenClaw() as claw:
        rig.profile.env_file.write_text(f"OPENCLAW_GATEWAY_TOKEN={TOKEN}\n")
        rig.configure(f"model: {{provider: openclaw, base_url: '{claw.url}'}}")
        rig.create("every 10d", note="Check.", deliver=webhook.target)
        claw.script("Hmm.\n</think>HEARTBEAT_OK ✅", f"<think>Hmm.<final>{DISK}</final>", "<think>Hmm, the")
        runs = [agent.run() for _ in range(3)]
    assert [run.status for run in runs] == ["succeeded", "succeeded", "failed"]
    assert webhook.texts()[0] == DISK


def test_a_chat_gets_no_reasoning(rig, agent, webhook):
    agent.model.script(f"Let me look.\n</think>\n\n{DISK} HEARTBEAT_OK")
    assert speaker(rig, agent, webhook)("How full is it?") == DISK


def test_reasoning_beside_a_wakes_tool_calls_is_not_taken_for_its_report(rig, agent, webhook):
    rig.create("every 10d", note="Check.", deliver=webhook.target)
    respond = {"outcome": "progress", "notify": True}
    agent.run(
        Call("skills_list", text="A long chain of thought about it.</think>"), Call("respond", respond), DISK
    )
    assert webhook.texts() == [DISK]


def test_reasoning_that_never_ends_is_not_the_reply(agent):
    agent.create()
    assert agent.run("<think>First I should", DISK).output == DISK


def test_tags_in_code_pass_through_the_model_library(agent):
    agent.create()
    reply = "Wrap it in `<think>` and `</think>`."
    assert agent.run(reply).output == reply


def test_a_failure_is_seen_behind_reasoning(agent):
    agent.create()
    assert (
        agent.run("Hmm.\n</think>[CRON_FAILURE] No disk.").reason == "the agent reported a failure: No disk."
    )


def test_a_commands_output_is_sent_as_it_was_printed(rig, webhook):
    rig.create(deliver=webhook.target, silent=False, dedup="off")
    printed = [row["reply"] for row in ROWS]
    for text in printed:
        rig.result(stdout=text)
    assert webhook.texts() == printed
