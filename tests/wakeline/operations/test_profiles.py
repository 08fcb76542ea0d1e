import json
import os
import shutil
from pathlib import Path

import pytest

from gateway_bridge.catalog import Catalog
from wakeline.common.errors import BadInput, WakelineError
from wakeline.model.messages import Notice
from wakeline.operations import jobs, profiles
from wakeline.operations.context import Context
from wakeline.operations.job_files import apply_job_files
from wakeline.store.keys import key


def context_of(rig, name):
    return Context(rig.home.profile(name), Catalog(), rig.store)


def states(rig, name):
    return {stored.job.id: stored.state for stored in rig.store.jobs.all(name)}


def write_jobs(profile, *ids, **fields):
    entries = [{"id": job_id, "schedule": "every 1m", "text": "hi", **fields} for job_id in ids]
    profile.job_files[0].write_text(json.dumps(entries))


def files_in(root):
    return {str(path.relative_to(root)) for path in root.rglob("*") if path.is_symlink() or not path.is_dir()}


def traces(rig, name):
    """The keys that are a profile's, or that have a member of it."""
    found = set(rig.redis.keys(f"wakeline:p:{name}:*"))
    for index in set(rig.redis.keys("wakeline:*")) - set(rig.redis.keys("wakeline:p:*")):
        members = {
            "zset": lambda index: rig.redis.zrange(index, 0, -1),
            "set": rig.redis.smembers,
            "stream": lambda index: [event["profile"] for _, event in rig.redis.xrange(index)],
        }.get(rig.redis.type(index), lambda _: [])(index)
        found |= {index for member in members if name in member.split("/")[:2]}
    return found


def test_a_new_profile_has_the_sandbox_of_the_home(rig):
    rig.profile.config_file.write_text("sandbox: {runtime: host}")
    profile = profiles.create_profile(rig.home, "Work").profile
    assert (profile.name, profile.sandbox.runtime, profile.settings.timezone) == ("work", "host", None)
    assert profile.root.stat().st_mode & 0o777 == 0o700
    for name in ("work", "default", "../up", "", "a b", "*"):
        with pytest.raises(BadInput):
            profiles.create_profile(rig.home, name)


def test_a_new_profile_starts_in_the_zone_of_the_home(rig):
    rig.profile.config_file.write_text("timezone: asia/tokyo")
    profiles.create_profile(rig.home, "work")
    rig.profile.config_file.write_text("timezone: Europe/Berlin")
    made = jobs.create_job(context_of(rig, "work"), {"schedule": "0 9 * * *", "text": "hi"})
    assert made.job.tz == "Asia/Tokyo"


def test_a_new_profile_warns_if_the_zone_of_the_home_cannot_be_read(rig):
    rig.profile.config_file.write_text("timezone: Nowhere")
    made = profiles.create_profile(rig.home, "work")
    assert made.profile.settings.timezone is None
    assert "'Nowhere' is not a time zone" in made.warnings[0]


def test_a_clone_leaves_out_secrets_and_history_and_keeps_links(rig, tmp_path):
    root = rig.home.root
    kept = [
        "SOUL.md",
        "memories/MEMORY.md",
        "skills/logs/SKILL.md",
        "workspace/state/a",
        "workspace/.env.example",
    ]
    left_out = [
        ".env",
        "workspace/app/.env.local",
        ".git/HEAD",
        "plugins/a/__pycache__/a.pyc",
        "state.db-wal",
    ]
    left_out += ["workspace/node_modules/a", "state.db", "logs/a", "workspace/a.log", "cron/output/job/a.md"]
    left_out += ["state/redis.url", "profiles/other/SOUL.md", "active_profile"]
    for name in (*kept, *left_out, "scripts/run.sh", "../outside"):
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text("")
    (root / "scripts/run.sh").chmod(0o755)
    os.mkfifo(root / "workspace/pipe")
    links = {"inside": "../SOUL.md", "back": str(root / "SOUL.md"), "out": "../../outside"}
    for name, target in links.items():
        (root / "workspace" / name).symlink_to(target)

    made = profiles.clone_profile(rig.context, "copy")
    copy = made.profile.root
    assert files_in(copy) == {
        *kept,
        "config.yaml",
        "scripts/run.sh",
        *(f"workspace/{name}" for name in links),
    }
    assert os.access(copy / "scripts/run.sh", os.X_OK)
    ends = [(copy / "workspace" / name).resolve() for name in links]
    assert ends == [copy / "SOUL.md", root / "SOUL.md", tmp_path / "outside"]
    back, env = made.warnings
    assert "workspace/back" in back and ".env is not copied" in env


def test_no_job_of_a_clone_fires_until_it_is_resumed(rig, monkeypatch):
    rig.create("every 1m")
    rig.create("@reboot", id="boot")
    write_jobs(rig.profile, "applied", "dropped", enabled=False)
    apply_job_files(rig.context)
    write_jobs(rig.profile, "applied", "unseen")  # no beat has read this version
    rename = Path.rename

    def rename_and_beat(draft, target):
        assert [profile.name for profile in rig.home.profiles()] == ["default"]
        rename(draft, target)
        assert not apply_job_files(context_of(rig, "copy")).problems

    monkeypatch.setattr(Path, "rename", rename_and_beat)
    profiles.clone_profile(rig.context, "copy")
    copy = context_of(rig, "copy")
    write_jobs(copy.profile, "applied", "unseen", text="edited")
    apply_job_files(copy)
    rig.tick(after=60)
    assert states(rig, "copy") == dict.fromkeys(["job", "boot", "applied", "unseen"], "paused")
    assert [ticket.profile for ticket in rig.broker] == ["default"]
    assert jobs.find_job(copy, "applied").source == str(copy.profile.job_files[0])

    jobs.set_paused(copy, "unseen", False)
    rig.tick(after=60)
    assert [run.job_id for run in rig.store.runs.newest("copy", None, 10)] == ["unseen"]


def test_a_clone_tells_of_paths_into_its_source(rig):
    rig.create(id="folder", cwd=str(rig.profile.workspace))
    rig.create(id="words", command=f"cat {rig.home.root}/notes")
    rig.create(id="other", command=f"ls {rig.home.root}/profiles/x {rig.home.root}2", cwd=".")
    (rig.profile.scripts / "a.sh").write_text(f"cd {rig.home.root}")
    folder, words, script = profiles.clone_profile(rig.context, "copy").warnings
    assert folder == "Job folder points into profile default in `cwd`."
    assert words == "Job words points into profile default in `command`."
    assert "copy/scripts/a.sh names a path" in script


def test_a_clone_that_fails_leaves_nothing(rig, monkeypatch):
    rig.create()
    write_jobs(rig.profile, "bad", schedule="sometimes")
    with pytest.raises(WakelineError, match=r"cannot be copied paused.*jobs.json: jobs\[0\]"):
        profiles.clone_profile(rig.context, "copy")
    write_jobs(rig.profile, "good")

    def interrupt(*_):
        assert traces(rig, "copy")
        raise KeyboardInterrupt

    monkeypatch.setattr(Path, "rename", interrupt)
    with pytest.raises(KeyboardInterrupt):
        profiles.clone_profile(rig.context, "copy")
    assert os.listdir(rig.home.root / "profiles") == [".lock"] and not traces(rig, "copy")


def test_deleting_a_busy_profile_leaves_no_trace_and_spares_the_others(rig, webhook):
    lost = []
    for name in ("work", "work-2"):
        profiles.create_profile(rig.home, name)
        fields = {"lost": {}, "told": {}, "held": {"quiet_hours": "06:00-09:00"}, "queued": {}, "boot": {}}
        for job_id, more in fields.items():
            entry = {"id": job_id, "schedule": "@reboot" if job_id == "boot" else "every 1h", "text": job_id}
            jobs.create_job(context_of(rig, name), entry | more | {"deliver": webhook.target})
        for number, job_id in enumerate(("told", "held", "lost")):
            rig.store.runs.start_by_hand(name, job_id, f"{number:016}")
            rig.tick()
            run = rig.claim()
            lost.append(run) if job_id == "lost" else rig.finish(run, output=job_id)
    with pytest.raises(WakelineError, match=f"runs cancel {lost[0].id}"):
        profiles.delete_profile(rig.home, "work")
    assert rig.home.profile("work").root.is_dir() and len(states(rig, "work")) == 5

    rig.reader.read()
    rig.tick(after=11)
    for name in ("work", "work-2"):
        rig.store.runs.start_by_hand(name, "queued", "f" * 16)
        rig.store.events.set_recorded(name, "f" * 16, False)
    for _ in range(1001):  # more than one page of the stream
        rig.redis.xadd(key("events"), {"profile": "work", "notice": Notice(text="x").model_dump_json()})
    rig.tick()
    indexes = (
        "due",
        "boot_jobs",
        "pending",
        "lost_attempts",
        "chats",
        "held",
        "unrecorded",
        "events",
        "profiles",
    )
    assert traces(rig, "work") >= {key(index) for index in indexes}
    others = traces(rig, "work-2")
    profiles.use_profile(rig.home, "work")

    done = profiles.delete_profile(rig.home, "work")
    assert vars(done.removed) == {"jobs": 5, "runs": 4, "messages": 2} and done.was_active
    assert not traces(rig, "work") and traces(rig, "work-2") == others
    assert sorted(os.listdir(rig.home.root / "profiles")) == [".lock", "work-2"]
    assert rig.home.chosen_profile().name == "default"

    # The services go on with what they still hold of it.
    assert not rig.finish(lost[0])
    claims = [rig.claim() for _ in list(rig.broker)]
    assert [run.profile for run in claims if run] == ["work-2"] and len(claims) == 2
    rig.tick(after=3 * 3600)
    rig.bridge()
    rig.reader.maintain_records()
    assert [text for text in webhook.texts("/hook") if text in ("told", "held")] == ["told", "held"]
    assert not traces(rig, "work")


def test_jobs_that_outlived_their_folder_can_be_deleted(rig):
    rig.create()
    shutil.rmtree(profiles.clone_profile(rig.context, "copy").profile.root)
    with pytest.raises(WakelineError, match="profile delete copy"):
        profiles.clone_profile(rig.context, "copy")
    assert profiles.delete_profile(rig.home, "copy").removed.jobs == 1
    for name in ("copy", "Default"):
        with pytest.raises(BadInput):
            profiles.delete_profile(rig.home, name)


def test_deleting_follows_no_link(rig, tmp_path):
    elsewhere = tmp_path / "elsewhere"
    elsewhere.mkdir()
    (elsewhere / "keep").touch()
    work = profiles.create_profile(rig.home, "work").profile
    (work.workspace / "link").symlink_to(elsewhere)
    rig.home.profile("linked").root.symlink_to(elsewhere)
    assert [profiles.delete_profile(rig.home, name).warnings for name in ("work", "linked")] == [[], []]
    assert (elsewhere / "keep").exists() and os.listdir(rig.home.root / "profiles") == [".lock"]
