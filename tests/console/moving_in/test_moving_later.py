"""Moving in from a home that is still in use, or from inside the compose stack. No worker or bridge runs."""

import json
import os

import pytest

from tests.support.moving import alone, command, snapshot, write_tree
from wakeline.common import containment
from wakeline.common.errors import BadInput
from wakeline.operations import jobs

SCRIPT = {"id": "a", "no_agent": True, "script": "a.sh", "schedule": "0 9 * * *"}
PROMPT = {"id": "p", "prompt": "Look.", "skill": None, "schedule": "0 9 * * *"}


@pytest.fixture
def hermes(rig, tmp_path, monkeypatch):
    alone(rig, tmp_path, monkeypatch)
    files = {"cron/jobs.json": [SCRIPT], "scripts/a.sh": "cat seen.txt", "scripts/seen.txt": "1"}
    return write_tree(tmp_path / "user" / ".hermes", files)


def load(root, entries, *options):
    write_tree(root, {"cron/jobs.json": entries})
    return command("cron", "import", root / "cron/jobs.json", "--json", "--allow-host", *options)


def told(report):
    return " ".join(problem["message"] for problem in report["problems"])


def test_a_job_that_was_handed_over_is_not_stopped_by_the_next_import(rig, hermes):
    load(hermes, [SCRIPT])
    jobs.update_job(rig.context, "a", {"timeout": 5})
    handed_over = SCRIPT | {"enabled": False, "state": "paused", "repeat": {"completed": 3}}
    again = load(hermes, [handed_over])
    assert [(j["change"], j["state"], j["timeout"]) for j in again["jobs"]] == [("unchanged", "scheduled", 5)]
    assert "goes on running here" in told(again)
    (job,) = load(hermes, [handed_over], "--tz", "Asia/Tokyo")["jobs"]
    assert (job["state"], job["tz"]) == ("scheduled", "Asia/Tokyo")


def test_an_import_starts_no_job_that_waits_for_its_activation(rig, hermes):
    command("migrate", "hermes", "--allow-host")
    assert "stays paused here" in told(load(hermes, [SCRIPT]))
    command("migrate", "hermes", "--activate", "--dry-run")
    assert rig.job("a").state == "paused"
    command("migrate", "hermes", "--activate")
    assert rig.job("a").state == "scheduled"


@pytest.mark.parametrize("action", [{"no_agent": True, "script": "a.sh"}, {"payload": {"message": "Look."}}])
def test_a_job_without_id_or_name_is_not_doubled_by_correcting_its_zone(rig, hermes, action):
    entries = [{"schedule": f"0 {hour} * * *", **action} for hour in (8, 9)]
    load(hermes, entries)
    load(hermes, entries, "--tz", "Asia/Tokyo")
    found = [(stored.job.tz, stored.job.name in ("a.sh", "Look.")) for stored in jobs.list_jobs(rig.context)]
    assert found == [("Asia/Tokyo", True)] * 2


@pytest.mark.parametrize(("left", "state"), [([SCRIPT | {"id": "b"}], "paused"), ("{broken", "scheduled")])
def test_runs_that_hermes_has_used_up_are_not_run_again(rig, hermes, left, state):
    write_tree(hermes, {"cron/jobs.json": [SCRIPT | {"repeat": {"times": 2}}, SCRIPT | {"id": "endless"}]})
    command("migrate", "hermes", "--allow-host")
    write_tree(hermes, {"cron/jobs.json": left})
    said = told(command("migrate", "hermes", "--activate", "--json"))
    assert (rig.job("a").state, rig.job("endless").state) == (state, "scheduled")
    assert ("cron resume" in said) == (state == "paused")


def test_what_hermes_has_changed_since_the_migration_is_named(rig, hermes):
    command("migrate", "hermes", "--allow-host")
    jobs.update_job(rig.context, "a", {"schedule": "0 8 * * *"})
    assert told(command("migrate", "hermes", "--json")) == ""
    write_tree(hermes, {"cron/jobs.json": [SCRIPT | {"schedule": "0 7 * * *"}], "scripts/seen.txt": "2"})
    os.utime(rig.profile.scripts / "seen.txt", (0, 0))
    assert "schedule: the source now" in told(command("migrate", "hermes", "--json"))
    said = told(command("migrate", "hermes", "--activate", "--json"))
    assert "schedule: the source now" in said
    assert "seen.txt: changed in" in said


def test_a_job_whose_id_is_taken_is_not_dropped_in_silence(rig, hermes):
    jobs.create_job(rig.context, {"id": "a", "command": "true", "schedule": "every 1h"})
    assert "Another job here has its id" in told(command("migrate", "hermes", "--json"))
    assert "is kept" in told(command("cron", "import", hermes / "cron/jobs.json", "--json", code=1))
    assert rig.job("a").job.command == "true"


@pytest.mark.parametrize("name", [".env", "config.yaml"])
def test_nothing_is_written_through_a_link_into_the_source(rig, hermes, name):
    write_tree(hermes, {name: ""})
    (rig.home.root / name).unlink(missing_ok=True)
    (rig.home.root / name).symlink_to(hermes / name)
    before = snapshot(hermes)
    with pytest.raises(BadInput, match="only to be read"):
        command("migrate", "hermes", "--allow-host")
    assert snapshot(hermes) == before


def test_a_link_out_of_a_linked_folder_still_leads_to_its_file(rig, hermes, tmp_path):
    dotfiles = write_tree(tmp_path / "dotfiles", {"lib.sh": "shared"})
    (hermes / "scripts").rename(dotfiles / "scripts")
    (hermes / "scripts").symlink_to(dotfiles / "scripts")
    (dotfiles / "scripts/lib.sh").symlink_to("../lib.sh")
    command("migrate", "hermes")
    assert (rig.profile.scripts / "lib.sh").read_text() == "shared"


def test_chats_keep_their_names_and_topic(hermes):
    chats = {
        "discord": [{"id": "11", "name": "news", "guild": "Club"}],
        "telegram": [{"id": "22", "name": "Alice", "type": "dm"}],
    }
    env = "TELEGRAM_HOME_CHANNEL=33\nTELEGRAM_CRON_THREAD_ID=4"
    write_tree(hermes, {"channel_directory.json": {"platforms": chats}, ".env": env})
    targets = {
        "discord:#news": "discord:11",
        "discord:Club/News": "discord:11",
        "telegram:Alice (dm)": "telegram:22",
        "telegram:55": "telegram:55",
        "telegram": "telegram:33:4",
        "all": "all",
    }
    report = load(hermes, [SCRIPT | {"id": f"j{n}", "deliver": given} for n, given in enumerate(targets)])
    assert [job["deliver"] for job in report["jobs"]] == list(targets.values())
    assert told(report).count("TELEGRAM_CRON_THREAD_ID: not honoured") == 1


def test_an_agent_that_was_denied_a_shell_gets_none(hermes):
    write_tree(hermes, {"config.yaml": "agent: {disabled_toolsets: [terminal, file]}"})
    usual, asking = load(hermes, [PROMPT, PROMPT | {"id": "q", "enabled_toolsets": ["terminal", "web"]}])[
        "jobs"
    ]
    assert ({"terminal", "file", "web"} & set(usual["toolsets"]), usual["runtime"]) == ({"web"}, None)
    assert asking["toolsets"] == ["web"]


def test_host_jobs_stay_on_this_machine(rig, hermes):
    rig.configure("default_queue: any")
    openclaw = [{"id": "o", "schedule": "0 9 * * *", "payload": {"message": "Look."}}]
    reports = [load(hermes, given) for given in ([SCRIPT, PROMPT], openclaw, "@daily true")]
    assert [job["queue"] for report in reports for job in report["jobs"]] == ["default"] * 4


def test_a_command_that_was_taken_for_a_user_is_put_right_as_the_warning_says(hermes):
    line = "@daily not-installed /usr/bin/true"
    assert "--format crontab" in told(load(hermes, line))
    (job,) = load(hermes, line, "--format", "crontab")["jobs"]
    assert (job["change"], job["state"], job["command"]) == (
        "updated",
        "scheduled",
        line.removeprefix("@daily "),
    )


def test_a_name_is_never_an_argument(hermes):
    lines = [
        "~/bin/2fa-sync hunter2",
        '"$BIN" hunter2',
        "$BIN hunter2",
        "db -p 'a; hunter2 b'",
        "nice -n 9 sync",
    ]
    report = load(hermes, "\n".join(f"@daily {line}" for line in lines))
    assert [job["name"] for job in report["jobs"]] == ["2fa-sync", "command", "command", "db", "sync"]


def test_the_machines_zone_is_named_where_it_is_not_the_profiles(rig, hermes, monkeypatch):
    monkeypatch.setenv("TZ", "Asia/Seoul")
    rig.profile.config_file.write_text("timezone: Europe/Berlin")
    write_tree(hermes, {"tab": "@daily true"})
    assert "import again with --tz Asia/Seoul" in command("cron", "import", hermes / "tab", "--dry-run")


@pytest.fixture
def contained(hermes, tmp_path, monkeypatch):
    """As in the stack: the test's folders are mounted, and the user has the image's name."""
    monkeypatch.setenv("WAKELINE_CONTAINED", "1")
    monkeypatch.setenv("LOGNAME", "ubuntu")
    monkeypatch.setattr(containment.os.path, "ismount", lambda path: str(path).startswith(str(tmp_path)))


def test_in_a_container_a_crontab_gets_nothing_of_the_containers(hermes, contained):
    report = load(
        hermes, "@daily user /usr/bin/only-outside\n@daily ubuntu true", "--format", "system-crontab"
    )
    mine, other = report["jobs"]
    assert (mine["state"], other["state"]) == ("scheduled", "paused")
    assert (mine["env"], mine["env_allowlist"]) == (
        {"SHELL": "/bin/sh", "PATH": "/usr/bin:/bin"},
        ["LOGNAME"],
    )
    assert "native worker" in told(report)
    assert "only-outside" not in told(report)
    with pytest.raises(BadInput, match="not shared"):
        command("cron", "import", "/wakeline-no-such-folder/crontab")


def test_in_a_container_a_home_keeps_its_python_and_gets_no_path(rig, hermes, contained):
    env = "PATH=${PATH}:/opt/bin\nDATA=${HOME}/data"
    write_tree(hermes, {".env": env, "cron/jobs.json": [SCRIPT | {"script": "a.py"}], "scripts/a.py": ""})
    python = hermes / "hermes-agent/venv/bin/python"
    python.parent.mkdir(parents=True)
    python.symlink_to("/usr/bin/python-of-the-machine")
    report = command("migrate", "hermes", "--json", "--allow-host")
    assert (rig.job("a").job.interpreter, dict(rig.profile.env)) == (
        str(python),
        {"DATA": f"{hermes.parent}/data"},
    )
    assert '"what": "PATH"' in json.dumps(report["left_behind"])
    assert "native worker" in told(report)
    assert "native worker" in told(command("migrate", "hermes", "--activate", "--json"))
