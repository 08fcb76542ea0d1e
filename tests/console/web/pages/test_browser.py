"""The dashboard in Chromium."""

import re

import pytest
from playwright.sync_api import expect

from tests.console.web.pages.scene import MODEL, charge, start_services
from tests.support.waiting import until
from wakeline.model.runs import Chunk, Response, ToolCall
from wakeline.operations import jobs
from wakeline.store.attempts import Lease

HOSTILE = "</textarea></title>\"'><img src=x id=planted>{{7*7}}"
LISTS = ("/", "/jobs", "/runs", "/wakes", "/outbox", "/workers", "/spend")


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def follow(page, name):
    page.get_by_role("link", name=name, exact=True).first.click()


def test_a_new_user_creates_watches_breaks_and_understands_a_job(wakeline, page):
    wakeline.env["WAKELINE_PORT"] = "0"
    wakeline.up()
    page.goto(re.search(r"Dashboard: (\S+)", wakeline.log)[1])
    assert "pass=" not in page.url
    gate = wakeline.home / "workspace" / "go"

    follow(page, "Create your first job")
    page.get_by_label("Name", exact=True).fill("Report")
    page.locator("#command").fill(
        "echo step $((0 + 1))\nuntil [ -e go ]; do sleep 0.1; done\necho step $((1 + 1))"
    )
    page.get_by_label("Schedule").fill("every 30d")
    expect(page.locator("#preview li")).to_have_count(5)
    press(page, "Create job")
    press(page, "Run now")
    expect(page.locator("#live")).to_contain_text("step 1")
    expect(page.locator("#live")).not_to_contain_text("step 2")
    gate.touch()
    expect(page.locator("#stdout")).to_contain_text("step 2")
    expect(page.locator("#delivery")).to_contain_text("The job is silent: it speaks only when it fails")

    follow(page, "Edit job")
    page.locator("#command").fill("cat missing.csv")
    press(page, "Save")
    press(page, "Run now")
    expect(page.locator("h1")).to_contain_text("failed")
    follow(page, "Overview")
    follow(page, "Report failed")
    expect(page.locator("#why")).to_contain_text("missing.csv: No such file or directory")

    # A drain holds through a restart of the worker, and the run that waited starts when it ends.
    run_page = page.url
    follow(page, "Workers")
    page.get_by_role("button", name="Drain").click()
    expect(page.locator("#workers")).to_contain_text("drained")
    old = wakeline.child("worker")
    old.kill()
    until(lambda: [s for s in wakeline.store.services.alive() if s.pid != old.pid and s.state == "draining"])
    page.goto(run_page)
    press(page, "Run again")
    expect(page.locator("main")).to_contain_text("is drained")
    until(lambda: wakeline.store.queues.backlog())
    expect(page.locator("h1")).to_contain_text("queued")
    wakeline("worker", "resume")
    expect(page.locator("h1")).to_contain_text("failed")
    assert "Traceback" not in wakeline.log


def test_hostile_text_stays_text_and_fits_a_phone(rig, site, page, webhook):
    rig.configure(MODEL)
    webhook.answer = lambda post: 404
    name, text = HOSTILE + "W" * 120, f"{HOSTILE}\x1b[31m\u202e{'x' * 500}"
    rig.create(name=name, description=text, note=text, deliver=webhook.target, retries=1, retry_delay=0)
    rig.create(id="shell", name=name, command=text, env={"A": text})
    spoke = rig.by_hand()
    rig.finish(rig.claim(worker=HOSTILE), code=1, reason=text)
    rig.tick()
    charge(rig, run := rig.claim(), 100, 0.1, HOSTILE)
    call = ToolCall(name=HOSTILE, arguments=text, ok=False, result=text, seconds=1)
    rig.finish(
        run,
        output=text,
        tool_calls=[call],
        notes=[text],
        response=Response(outcome="done", notify=True, summary=text),
    )
    failed = rig.result(text, 1, "shell", stderr=text, reason=text).id
    running = rig.by_hand("shell")
    rig.store.attempts.renew({Lease.of(rig.claim()): [Chunk(stream="stdout", text=text)]})
    start_services(rig, machine=HOSTILE)

    page.set_viewport_size({"width": 360, "height": 700})
    page.goto(site.link)
    details = (
        "/jobs/job",
        "/jobs/shell",
        "/jobs/shell/edit",
        *(f"/runs/{i}" for i in (spoke, failed, running)),
    )
    for path in (*LISTS, *details, f"/jobs?q={HOSTILE}"):
        page.goto(site.url + path)
        shown = page.locator("main").text_content()
        assert HOSTILE in shown, path
        assert page.locator("#planted").count() == 0, path
        assert page.evaluate("document.documentElement.scrollWidth") <= 360, path
        # A form must give a text back as it got it, so only its boxes may hold control characters.
        page.locator("textarea").evaluate_all("boxes => boxes.forEach(box => box.remove())")
        assert not {"\x1b", "\u202e"} & set(page.locator("main").text_content()), path


@pytest.mark.slow
def test_empty_pages_say_what_to_do_after_a_login_by_token(site, page):
    page.goto(f"{site.url}/outbox")
    for token in ("wrong", site.access.token):
        page.get_by_label("Link or token").fill(token)
        press(page, "Log in")
        expect(page.locator("main")).to_contain_text(
            "not the token" if token == "wrong" else "Nothing is waiting"
        )
    for path in LISTS:
        page.goto(site.url + path)
        assert page.locator(".empty :is(a, code)").count(), path

    def background():
        return page.evaluate("getComputedStyle(document.body).backgroundColor")

    light = background()
    page.emulate_media(color_scheme="dark")
    assert background() != light
    page.locator("#theme").click()
    page.reload()
    assert background() == light
    press(page, "Log out")
    page.goto(site.url)
    expect(page.get_by_label("Link or token")).to_be_visible()


@pytest.mark.slow
def test_an_edit_changes_only_what_was_changed(rig, site, page):
    env = {"KEY": "two\nlines", "QUOTED": '"a"', "OLD": "1"}
    before = rig.create("every 2h", command=["echo", "a b"], env=env, until="in 9d", retries=2).job
    rig.wait(1000)
    page.goto(site.link)
    page.goto(f"{site.url}/jobs/job/edit")
    jobs.update_job(rig.context, "job", {"name": "renamed meanwhile"})
    page.get_by_text("Where it runs").click()
    page.locator("#env").fill(page.locator("#env").input_value().replace("OLD=1", "NEW=2"))
    page.get_by_text("Failures and timing").click()
    page.get_by_label("Retries").fill("")
    page.get_by_label("Timeout").fill("soon")
    press(page, "Save")
    expect(page.locator("#timeout-hint")).to_contain_text("'soon' is not a duration")
    page.get_by_label("Timeout").fill("1m")
    press(page, "Save")
    expect(page.locator("#flash")).to_contain_text("is saved")
    del env["OLD"]
    changes = {"name": "renamed meanwhile", "env": env | {"NEW": "2"}, "timeout": 60, "retries": 0}
    assert rig.job().job == before.model_copy(update=changes)

    follow(page, "Edit")
    page.get_by_role("radio", name="Message").check()
    page.get_by_label("Text", exact=True).fill("Hello")
    press(page, "Save")
    expect(page.locator("#about")).to_contain_text("Hello")
    assert (rig.job().job.kind, rig.job().job.command) == ("message", None)


@pytest.mark.slow
def test_keys_alone_search_and_steer_while_the_page_updates(rig, site, page):
    rig.create(id="alpha"), rig.create(id="beta")
    page.goto(site.link)
    page.goto(f"{site.url}/jobs")
    page.keyboard.type("/alp")
    expect(page.locator(".lead a")).to_have_text(["alpha"])
    rig.create(id="alpine")
    expect(page.locator(".lead a")).to_have_text(["alpha", "alpine"])
    expect(page.get_by_label("Search jobs")).to_be_focused()

    for label, outcome in (
        ("Pause: alpha", "is paused"),
        ("Run now: alpha", "queued"),
        ("Cancel", "cancelled"),
    ):
        page.get_by_role("button", name=label).press("Enter")
        expect(page.locator(".sheet")).to_contain_text(outcome)
    assert (rig.job("alpha").state, rig.statuses("alpha")) == ("paused", ["cancelled"])

    page.goto(f"{site.url}/jobs/beta")
    page.get_by_role("button", name="Remove", exact=True).press("Enter")
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect(page.locator("#flash")).to_have_text("beta is removed.")
    site.server.close()
    expect(page.locator("#stale")).to_be_visible()


def test_a_form_on_another_port_cannot_use_the_cookie(rig, site, page):
    rig.create()
    page.goto(site.link)
    form = f"<form method=post action='{site.url}/jobs/job/remove'><button>Go</button></form>"
    page.route("http://127.0.0.1:18000/", lambda route: route.fulfill(content_type="text/html", body=form))
    page.goto("http://127.0.0.1:18000/")
    press(page, "Go")
    expect(page.locator("body")).to_contain_text("comes from another site")
    assert rig.job()
