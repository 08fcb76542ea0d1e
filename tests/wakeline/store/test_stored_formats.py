"""What a release has left on disk must open whole. tests/stored/make.py wrote the files, once."""

import json
import re
import tarfile
from base64 import b64decode
from typing import get_args
from urllib.parse import urlsplit

import pytest
from pydantic import BaseModel
from starlette.testclient import TestClient

from console.web.app import make_app
from gateway_bridge.catalog import Catalog
from tests.stored.files import StoredFiles
from tests.stored.home import CHAT, turn_to, use_site
from tests.stored.shown import shown
from tests.stored.steps import HOOK_BODY, deliver, hook_headers, platform_id_of, ticket_of
from tests.support.api import api_client
from tests.support.items import ItemWatching, rss
from tests.support.logs import printed
from tests.support.rig import outcomes
from wakeline.common.documents import read_document
from wakeline.common.errors import WakelineError
from wakeline.config.settings import NOT_SETTINGS, read_settings
from wakeline.model.buttons import PressResult
from wakeline.model.capabilities import _FIRST_RELEASE, own_capabilities
from wakeline.model.jobs import Job, load_job
from wakeline.model.kinds import USER_KINDS
from wakeline.model.runs import Run, Status
from wakeline.operations import backups, jobs, questions
from wakeline.operations.buttons import press_button
from wakeline.operations.imports import import_jobs
from wakeline.operations.incoming import raise_event
from wakeline.operations.undo import undo
from wakeline.runtime.payloads import read_payload
from wakeline.store import keys
from wakeline.store.archive import read_archive, unpack_files
from wakeline.store.connection import pairs_of

FORMAT_1, FORMAT_2 = StoredFiles(1), StoredFiles(2)
each_format = pytest.mark.parametrize("stored", [FORMAT_1, FORMAT_2], ids=str)

# These are names in keys.py, but Redis stores nothing under them. A backup holds every other key.
CHANNELS = {"wakeup", "file_requests", "file_answers", "watch_requests"}
# A key that comes after release 0.2.0 goes here, and the code must do without it.
NOT_IN_FORMAT_2 = set()
NOT_IN_FORMAT_1 = {
    *NOT_IN_FORMAT_2,
    *("hook_tokens", "hook_jobs", "hook_deliveries", "hook_delivery_order"),
    *("listening", "listening_gaps", "started_pings"),
    "large_outputs",
    *("later_jobs", "lock_holders", "lock_line"),
    "backups",
    *("outages", "outdated", "audit", "turn_jobs", "findings", "second_looks", "unreported"),
    "sent",
    "sent_order",
    *("job_edits", "job_state_changes", "removed_jobs"),
    "link_key",
    "offer",
    "offer_order",
    *("questions", "question_line", "journal", "standing_approvals"),
    *("quiet_jobs", "heard_as", "unchecked_chats"),
    "downloads",
    "watch_view",
    *("new_items", "run_items"),
}
# So does a later job field, kind or trigger, under its name in capabilities.py, and a later setting.
LATER_CAPABILITIES = set()
LATER_SETTINGS = set()


def like(found, old):
    """`found` without the fields that have been added since."""
    if isinstance(found, dict) and isinstance(old, dict):
        return {name: like(found[name], old[name]) for name in old if name in found}
    if isinstance(found, list) and isinstance(old, list) and len(found) == len(old):
        return [like(*pair) for pair in zip(found, old, strict=True)]
    return found


@pytest.mark.parametrize(
    ("stored", "later"), [(FORMAT_1, NOT_IN_FORMAT_1), (FORMAT_2, NOT_IN_FORMAT_2)], ids=["1", "2"]
)
def test_a_backup_holds_every_key_of_its_release(stored, later):
    names = [name for name, *_ in read_archive(stored.backup).keys]
    missing = set()
    for name, template in keys._TEMPLATES.items():
        pattern = re.sub(r"\{\w+\}", ".+", template.replace("{profile}", "default"))
        if not any(re.fullmatch(pattern, held) for held in names):
            missing.add(name)
    assert missing == CHANNELS | later


@each_format
def test_a_backup_holds_runs_of_every_status(stored):
    runs = stored.part("profiles")["default"]["runs"].values()
    assert {run["status"] for run in runs} == set(get_args(Status))


def test_format_1_holds_every_field_kind_and_trigger():
    exported = read_document(FORMAT_1.export)["jobs"]
    first_fields = Job.model_fields.keys() - own_capabilities()
    assert first_fields - {name for job in exported for name in job} == set()
    assert {job["kind"] for job in exported} == {
        kind for kind in USER_KINDS if f"kind:{kind}" not in own_capabilities()
    }
    assert {job["schedule"]["kind"] for job in exported} == {
        *("cron", "interval", "once", "reboot"),
        *("file", "process", "url", "command", "event", "silence"),
    }


def test_format_2_holds_every_field_kind_and_trigger():
    held = set()
    for _, kind, _, value in read_archive(FORMAT_2.backup).keys:
        fields = dict(pairs_of(value)) if kind == "hash" else {}
        if "policy" in fields:  # a job, or a run with its copy of one
            job = json.loads(fields["job"])
            loaded = load_job(fields["job"])
            held |= {*job, f"kind:{loaded.kind}", f"trigger:{loaded.schedule.kind}"}
            held |= {
                f"{group}.{name}" for group in ("schedule", "until", "budget") for name in job.get(group, ())
            }
    never_stored = {"schedule.minutes"}  # it is read as `seconds`
    assert {*_FIRST_RELEASE, *own_capabilities()} - held - never_stored == LATER_CAPABILITIES


def test_format_2_holds_runs_with_every_trigger_and_kind_of_file():
    runs = FORMAT_2.part("profiles")["default"]["runs"].values()
    assert {run["trigger"] for run in runs} == set(get_args(Run.model_fields["trigger"].annotation))
    files = [file for run in runs for file in [*run["files"], run["payload"]] if file]
    assert {file["role"] for file in files} == {"attached", "received", "payload", "log"}


def settings_in(group, prefix=""):
    """Yields the name of each setting, and whether the file sets it."""
    for name in type(group).model_fields:
        value = getattr(group, name)
        yield prefix + name, name in group.model_fields_set
        for inner in value.values() if isinstance(value, dict) else [value]:
            if isinstance(inner, BaseModel):
                yield from settings_in(inner, f"{prefix}{name}.")


def test_format_2_holds_every_setting(rig):
    unpack_files(FORMAT_2.backup, rig.home)
    settings = read_settings(rig.home.profile("work").config_file)
    found = list(settings_in(settings))
    unset = {name for name, _ in found} - {name for name, is_set in found if is_set}
    assert unset - set(NOT_SETTINGS) == LATER_SETTINGS
    assert (settings.unused, settings.cautions) == ((), ())


def test_format_2_names_no_folder_or_port_of_the_machine_that_made_it():
    contents = [b64decode(data) for data in FORMAT_2.part("not_backed_up").values()]
    contents += [path.read_bytes() for path in FORMAT_2.backup.parent.glob("format-2-*.json")]
    with tarfile.open(FORMAT_2.backup) as tar:
        contents += [tar.extractfile(member).read() for member in tar if member.isfile()]
    text = b" ".join(contents).replace(b"\\", b"")  # JSON may have backslashes before a slash
    assert re.findall(rb"/(?:tmp|root|var|Users|home(?!/ada/))/[\w/]*|127\.0\.0\.1", text) == []


def given_up(profiles):
    """What is shown after a restore, which gives up what was under way and changes nothing else."""
    for profile in profiles.values():
        for run in profile["runs"].values():
            if run["status"] in ("queued", "running"):
                _cancel(run)
            elif run["job_id"] == "made":
                run["deliveries"] = [{"status": "suppressed", "reason": "restored"}]
        waiting = [
            *profile["messages"].values(),
            *(d for r in profile["runs"].values() for d in r["deliveries"]),
        ]
        for message in (each for each in waiting if each["status"] == "pending"):
            message["status"] = "dead"
            del message["reason"]
    # So that its next check tells of the trouble again.
    profiles["default"]["jobs"]["url"]["trouble"] = None
    if "feed" in profiles["default"]["jobs"]:  # the item that it was due for is dropped
        profiles["default"]["jobs"]["feed"]["next_run_at"] = None
    return profiles


def _cancel(run):
    run["status"] = "cancelled"
    del run["reason"], run["finished_at"]
    if run.get("waiting_for"):
        run["waiting_for"] = run["wait_until"] = None
    for question in run.get("questions", ()):
        if question["answer"] is None:
            question["answer"] = "withdrawn"
            del question["answered_at"]


@pytest.mark.parametrize(
    ("stored", "counts"),
    [
        (FORMAT_1, {"jobs": 23, "cancelled_runs": 4, "dead_messages": 2, "skipped_slots": 0}),
        (FORMAT_2, {"jobs": 46, "cancelled_runs": 11, "dead_messages": 4, "skipped_slots": 0}),
    ],
    ids=["1", "2"],
)
def test_a_backup_is_restored_whole(rig, stored, counts):
    restored = stored.restore(rig)
    expected = given_up(stored.part("profiles"))
    assert like(shown(rig), expected) == expected
    assert vars(restored) == counts

    root = rig.home.root
    assert ((root / "scripts/link").readlink().name, (root / "scripts/link").stat().st_mode & 0o777) == (
        "report.sh",
        0o750,
    )
    assert rig.profile.env["TELEGRAM_ALLOWED_USERS"] == "7"
    assert rig.home.profile("work").settings.timezone == "Asia/Tokyo"
    assert all((root / name).read_text() == text for name, text in expected["default"]["bundle"].items())
    assert len(list(rig.profile.records.glob("job/*.md"))) == 2


@each_format
def test_a_restored_backup_goes_on_working(rig, stored):
    stored.restore(rig)
    watched = {watcher.stored.job.id for watcher in rig.store.watchers.of_queues(["default"])}
    assert watched == {"file", "process", "url", "command", *(["feed"] if stored is FORMAT_2 else [])}
    assert raise_event(rig.context, "deploy", "") == 1
    rig.tick(after=3600)
    tickets = {ticket.job_id: ticket for ticket in rig.broker}
    assert tickets.keys() == {"event", "job", "dead"}
    rig.finish(rig.claim(tickets["job"], "w2"), "结果 of job")
    rig.reader.read()
    assert outcomes(rig.runs()[-1]) == [("suppressed", "duplicate")]


def check_jobs(rig, stored, profile, but=()):
    """Each is as it was shown, but for its history."""
    found = {each.job.id: each.public() for each in rig.store.jobs.all(profile)}
    names = (*Job.model_fields, "state", "paused_reason", "paused_until", "fires", "next_run_at")
    expected = {
        job_id: {name: job[name] for name in names if name in job}
        for job_id, job in stored.part("profiles")[profile]["jobs"].items()
        if job_id not in but
    }
    expected.get("silence", {}).pop("next_run_at", None)  # it counts from the import
    expected.get("feed", {}).pop("next_run_at", None)  # it was due for an item, which only a store holds
    assert found.keys() == expected.keys()
    assert like(found, expected) == expected


@each_format
def test_a_snapshot_is_restored_whole(rig, stored):
    stored.set_clock(rig)
    rig.home.profile("work").make_folders()
    assert not backups.restore_snapshot(rig.home, Catalog(), stored.snapshot).failed
    check_jobs(rig, stored, "default", but=["filed"])
    check_jobs(rig, stored, "work")


def test_a_snapshot_gives_back_urls_mutes_and_the_files_that_were_applied(rig):
    FORMAT_2.set_clock(rig)
    rig.home.profile("work").make_folders()
    snapshot = FORMAT_2.snapshot.with_name("format-2-snapshot-with-extras.json")
    assert not backups.restore_snapshot(rig.home, Catalog(), snapshot).failed
    for job_id, path in FORMAT_2.part("given_out")["paths"].items():
        assert path.endswith(f"/{rig.store.hooks.token('default', job_id)}")
    restored = [stored.public() for stored in rig.store.jobs.all("default")]
    assert {job["applied_from"] for job in restored} == {None, "more.yaml"}
    assert {job["muted_until"] for job in restored} == {None, "2091-01-02T07:15:18+00:00"}


@each_format
def test_an_export_is_imported_whole(rig, stored):
    stored.set_clock(rig)
    document = read_document(stored.export)
    assert not import_jobs(rig.context, document, "export").failed
    check_jobs(rig, stored, "default")
    # An import makes a job that runs `after` others last.
    document["jobs"].sort(key=lambda job: job["schedule"]["kind"] == "after")
    assert like(jobs.export_jobs(rig.context), document) == document


def test_a_snapshot_restores_the_other_profiles_when_one_is_gone(rig, tmp_path):
    FORMAT_1.set_clock(rig)
    snapshot = json.loads(FORMAT_1.snapshot.read_bytes())
    snapshot["profiles"] = dict(reversed(snapshot["profiles"].items()))
    (tmp_path / "snapshot").write_text(json.dumps(snapshot))
    report = backups.restore_snapshot(rig.home, Catalog(), tmp_path / "snapshot")
    (error,) = (str(problem) for problem in report.problems if problem.severity == "error")
    assert "`wakeline profile create work`" in error
    check_jobs(rig, FORMAT_1, "default", but=["filed"])


def test_a_snapshot_of_a_later_format_is_refused(rig, tmp_path):
    (tmp_path / "snapshot").write_text(
        FORMAT_1.snapshot.read_text().replace('"snapshot": 1', '"snapshot": 2')
    )
    with pytest.raises(WakelineError, match="of format 2, and this Wakeline reads 1"):
        backups.restore_snapshot(rig.home, Catalog(), tmp_path / "snapshot")
    assert jobs.list_jobs(rig.context) == []


@pytest.fixture
def upgraded(rig):
    FORMAT_2.upgrade(rig)
    return rig


@pytest.fixture(params=["upgraded", "restored"])
def opened(request, rig):
    """The home of format 2 after an upgrade, or after its backup was restored into it."""
    if request.param == "upgraded":
        FORMAT_2.upgrade(rig)
    else:
        FORMAT_2.put_back_other_files(rig)
        FORMAT_2.restore(rig)
    return rig


def test_an_upgrade_changes_nothing(upgraded):
    expected = FORMAT_2.part("profiles")
    assert like(shown(upgraded), expected) == expected


def test_the_old_urls_of_hooks_and_pings_work(opened):
    paths = FORMAT_2.part("given_out")["paths"]
    with api_client(opened) as client:
        for delivery in ("first", "new"):  # the first is a repeat
            response = client.post(
                f"http://127.0.0.1{paths['hook']}", content=HOOK_BODY, headers=hook_headers(delivery)
            )
            assert response.is_success
        assert client.post(f"http://127.0.0.1{paths['ping']}/3").is_success
    assert opened.statuses("hook") == ["succeeded", "queued"]
    assert opened.runs("ping")[-1].exit_code == 3


def test_the_old_tokens_work(opened):
    tokens = FORMAT_2.part("given_out")["tokens"]
    with TestClient(make_app(opened.home, opened.store), base_url="http://127.0.0.1/api/v1") as client:

        def status(method, path, token):
            return client.request(method, path, headers={"Authorization": f"Bearer {token}"}).status_code

        assert status("GET", "/jobs/job", tokens["read"]) == 200
        assert status("POST", "/jobs/job/pause", tokens["read"]) == 403
        assert status("POST", "/jobs/job/pause", tokens["owner"]) == 200


def test_an_old_link_leads_to_its_file(opened):
    path = urlsplit(FORMAT_2.part("given_out")["file_link"]).path
    with api_client(opened) as client:
        del client.headers["Authorization"]
        assert client.get(f"http://127.0.0.1{path}").text == "a,b\n"


def test_an_old_log_and_payload_are_read(opened):
    report = opened.runs("report")[0]
    assert report.log and report.output_file
    assert printed(opened, report) == "a line\n" * 600
    assert read_payload(opened.runs("hook")[0], opened.profile, opened.store).data == HOOK_BODY


def test_old_changes_are_undone(opened):
    assert undo(opened.context, "edited").stored.job.text == "One."
    assert undo(opened.context, "removed").stored.state == "scheduled"


def test_an_old_button_works_once(opened):
    alert_id = FORMAT_2.part("given_out")["alert"]
    offer = opened.store.buttons.get("default", alert_id).offer
    presses = [press_button(opened.context, alert_id, offer, position, "Ada", "") for position in (1, 2)]
    assert presses == [PressResult.REPEATED, PressResult.TAKEN]
    assert (
        opened.store.chats.sent_message("default", CHAT.platform, platform_id_of(alert_id)).job_id == "flaky"
    )


def test_a_standing_approval_holds(agent, opened):
    opened.by_hand("guarded")
    assert agent.runner.handle(ticket_of(opened, "guarded")).output == "Done."


def test_items_that_were_seen_are_not_reported_again(upgraded, monkeypatch):
    with ItemWatching(upgraded, monkeypatch) as watching:
        watching.parse_in_this_process()
        use_site(upgraded, watching.site)
        upgraded.wait(60)  # the old worker's lease on the watchers ends
        turn_to(watching, "feed")
        watching.site.body = rss("one", "two", "three", "four", "five")
        assert watching.new("title") == ["five"]


def test_an_agent_goes_on_from_its_old_journal(agent, upgraded):
    agent.configure()
    agent.model.script("Blue it is.")
    (waiting,) = questions.waiting_runs(upgraded.context)
    questions.answer(upgraded.context, waiting.id, "2")
    assert agent.runner.handle(ticket_of(upgraded, "asking")).output == "Blue it is."
    assert (len(agent.model.requests), agent.model.results) == (1, ["The owner answers: blue"])


def test_an_old_lock_passes_to_the_run_that_waited(upgraded):
    upgraded.finish(upgraded.runs("holder")[0])
    assert upgraded.claim(ticket_of(upgraded, "waiter"), "w2").status == "running"


def test_an_old_chain_fires_when_its_other_job_succeeds(upgraded):
    upgraded.by_hand("dead")
    upgraded.finish(upgraded.claim(ticket_of(upgraded, "dead"), "w2"))
    assert upgraded.runs("both")[-1].inputs["first"] == upgraded.runs("first")[-1].id


def test_an_old_result_comes_in_the_next_digest(upgraded):
    deliver(upgraded)
    upgraded.wait(11 * 3600)
    upgraded.store.outbox.take_chats(100)
    digests = [
        message.sections for message in upgraded.store.outbox.waiting("default", 100) if message.sections
    ]
    assert [[section.text for section in sections] for sections in digests] == [["Sun."], ["Rain."]]
