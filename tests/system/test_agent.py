"""Prompt jobs through the real services."""

import json
import re
import shutil
from pathlib import Path
from threading import Barrier

import pytest

from tests.support.engine import TEST_IMAGE, require_engine
from tests.support.mcp_server import stdio_settings
from tests.support.model import Call, ScriptedModel
from tests.support.pdf import pdf_of
from tests.support.search import SearchStandIn
from tests.support.site import serving
from tests.support.waiting import until

EXAMPLES = Path(__file__).parents[2] / "examples"
ONLY_FOR_MODELS = {
    *(
        "worker.agent.runner",
        "pydantic_ai",
        "genai_prices",
        "openai",
        "anthropic",
        "google.genai",
        "mistralai",
    ),
    *("ddgs", "pypdf", "feedparser"),
}


@pytest.mark.slow
def test_a_briefing_searches_and_reads_is_tried_without_a_message_and_goes_live(wakeline, model, webhook):
    with SearchStandIn("searxng") as search, serving() as site:
        page = site.page(b"<h1>Tea is dearer</h1>", "text/html", "/tea")
        report = site.page(pdf_of("Assam rose by 12 percent."), "application/pdf", "/report.pdf")
        search.results = [("Tea", page, "Prices"), ("The report", report, "Figures")]
        wakeline.configure(
            model.settings("price: {input: 100, output: 0}")  # a cent a request
            + f"agent: {{search: {search.settings()}, private_addresses: ['{site.place}']}}\n"
            + "sandbox: {runtime: host}"
        )
        reading = [Call("web_fetch", {"url": url}) for url in (page, report)]
        model.script(*[Call("web_search", {"query": "tea"}), *reading, "Assam is up."] * 2)
        wakeline.up()
        # With `dedup`, a try that left a trace would hold the first real message back.
        flags = ["--toolsets", "web", "--deliver", webhook.target, "--dedup", "change", "--paused"]
        wakeline.create("every 1d", "Search the web for tea prices.", *flags)

        tried = wakeline.json("cron", "try", "job")
        found, page_text, report_text = (call["result"] for call in tried["tool_calls"])
        assert report in found and "Tea is dearer" in page_text and "Assam rose" in report_text
        assert [(each["target"], each["text"]) for each in tried["would_send"]] == [
            (webhook.target, "Assam is up.")
        ]
        assert tried["month"]["cost"] == pytest.approx(0.04 * tried["month"]["runs"])
        assert webhook.tries == []

        wakeline("cron", "resume", "job")
        wakeline("cron", "update", "job", "--schedule", "in 1s")
        assert until(webhook.texts, 120) == ["Assam is up."]
    assert (search.queries, wakeline.json("spend")["total"]["cost"]) == (["tea", "tea"], 0.08)


@pytest.mark.slow
def test_two_profiles_jobs_run_side_by_side_each_with_only_its_own(wakeline, model, webhook):
    require_engine()
    home, tools = wakeline.home, wakeline.folder / "tools"
    tools.write_text("first\n")
    shutil.copytree(EXAMPLES / "skills", home / "skills")
    shutil.copytree(EXAMPLES / "plugins", home / "plugins")
    plugins = {
        "enabled": ["logbook"],
        "entries": {"logbook": {"settings": {"aliases": {"10.0.0.7": "the NAS"}}}},
    }
    more = {
        "sandbox": {"image": TEST_IMAGE},
        "mcp_servers": {"shop": stdio_settings(tools)},
        "plugins": plugins,
    }
    wakeline.configure(
        model.settings() + "\n".join(f"{name}: {json.dumps(value)}" for name, value in more.items())
    )
    (home / ".env").write_text("OPENAI_API_KEY=key-of-default")
    wakeline.env["OPENAI_API_KEY"] = "key-of-the-worker"
    wakeline.up()
    (home / "memories" / "MEMORY.md").write_text("A fact of the default profile.")
    wakeline.run_once("Warm up.", job_id="warm")
    assert [name for name in model.requests[0].tools if name.startswith("mcp_")] == ["mcp_shop_first"]
    tools.write_text("first\nlater\n")

    together = Barrier(2, timeout=120)

    def meet(step):
        return lambda request: (together.wait(), step)[1]

    with ScriptedModel() as other:
        wakeline("profile", "create", "work")
        (home / "profiles" / "work" / "config.yaml").write_text(other.settings())
        look = Call("terminal", {"command": f"cat {home}/.env {home}/memories/*; ls {home}/skills"})
        other.script(meet(look), "Work saw 10.0.0.7.")
        terminal = Call("terminal", {"command": "test -e /.dockerenv && echo in a container"})
        model.script(meet(Call("mcp_shop_later", {"n": 1})), terminal, "10.0.0.7 is fine.")
        wakeline.create("in 2s", "Check the disks.", "--skill", "disk-report", "--deliver", webhook.target)
        wakeline(
            "-p", "work", "cron", "create", "in 1s", "Look.", "--deliver", f"webhook:{webhook.base}/work"
        )
        assert until(webhook.texts, 120) == ["the NAS is fine."]
        assert until(lambda: webhook.texts("/work")) == ["Work saw 10.0.0.7."]

    (run,) = wakeline.json("runs", "list", "job")
    assert (run["trigger"], run["usage"]["total_tokens"], run["notes"]) == ("schedule", 360, [])
    assert [call["result"] for call in run["tool_calls"]] == [
        'later got {"n": 1}',
        "in a container\n[exit code 0]",
    ]
    skill = (EXAMPLES / "skills" / "disk-report" / "SKILL.md").read_text().split("---")[2].strip()
    assert skill in model.requests[-1].said("user")[0] and model.requests[-1].key == "key-of-default"
    seen = other.requests[-1]
    assert seen.key == "none" and "No such file" in seen.text
    assert not [
        word for word in ("key-of", "A fact", "disk-report", "logbook", "mcp_shop") if word in seen.text
    ]
    assert "the NAS is fine." in wakeline("logbook", "NAS").stdout
    assert wakeline.json("doctor")["ok"]
    assert "Traceback" not in wakeline.log


@pytest.mark.slow
def test_commands_and_the_agent_have_separate_slots_and_commands_do_not_load_it(wakeline, model):
    wakeline.configure(
        model.settings() + "sandbox: {runtime: host}\nworker: {concurrency: 1, agent_concurrency: 1}"
    )
    wakeline.env["PYTHONPROFILEIMPORTTIME"] = "1"
    wakeline.up()
    del wakeline.env["PYTHONPROFILEIMPORTTIME"]
    (wakeline.home / "scripts" / "quiet.sh").write_text("true")
    wakeline.run_once("--command", "true", job_id="command")
    wakeline("cron", "try", "command")
    wakeline.run_once("Explain.", "--script", "quiet.sh", job_id="gated")
    assert "worker.commands" in wakeline.log
    imported = set(re.findall(r"^import time:.*\| +([\w.]+)$", wakeline.log, re.MULTILINE))
    assert "celery" in imported and not imported & ONLY_FOR_MODELS

    def start_twice(job_id, *action):
        wakeline.create("every 1d", *action, "--overlap", "allow", job_id=job_id)
        ids = [wakeline.json("cron", "run", job_id)["id"] for _ in range(2)]
        until(lambda: wakeline.runs(job_id, "running"))
        return ids

    model.script(model.hang)
    thinking = start_twice("thinks", "Think.")
    wakeline("cron", "run", "command", "--wait")
    assert [run.status for run in wakeline.runs("thinks")] == ["running", "queued"]

    wakeline.child("redis").kill()  # both kinds of slot must be there after a reconnect
    until(lambda: wakeline.log.count("Starting it again") and wakeline.runs())
    model.script("done")
    for run_id in reversed(thinking):
        wakeline("runs", "cancel", run_id, code=None)
    start_twice("sleeps", "--command", "sleep 600")
    wakeline("cron", "run", "thinks", "--wait")
    assert [run.status for run in wakeline.runs("sleeps")] == ["running", "queued"]
    for run in reversed(wakeline.runs("sleeps")):
        wakeline("runs", "cancel", run.id)


def test_the_example_jobs_import_cleanly(wakeline, model):
    wakeline.configure(model.settings())
    shutil.copytree(EXAMPLES / "skills", wakeline.home / "skills")
    shutil.copytree(EXAMPLES / "scripts", wakeline.home / "scripts")
    report = wakeline.json("cron", "import", EXAMPLES / "prompt-jobs.yaml", "--dry-run")
    assert ([job["kind"] for job in report["jobs"]], report["problems"]) == (["prompt"] * 3, [])
