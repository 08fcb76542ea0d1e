import json
import os
import secrets
import shutil
import subprocess
from contextlib import ExitStack

import psutil
import pytest

from tests.support.engine import TEST_IMAGE, require_engine
from tests.support.waiting import until
from tests.support.watching import Watching
from wakeline.access.watch_access import check_watch
from wakeline.common.errors import BadInput
from wakeline.schedules import parse_schedule
from wakeline.store.connection import Connection


@pytest.fixture
def watching(rig, monkeypatch):
    with Watching(rig, monkeypatch) as made:
        yield made


@pytest.fixture
def spawn(tmp_path):
    """Starts processes that share a name of their own."""
    program = tmp_path / f"a-rather-long-name-{secrets.token_hex(4)}"
    program.symlink_to(shutil.which("sleep"))
    with ExitStack() as stack:

        def start():
            process = stack.enter_context(subprocess.Popen([program, "600"]))
            stack.callback(process.kill)
            until(psutil.Process(process.pid).cmdline)  # Popen returns before Linux has filled it in
            return process

        start.name = program.name
        yield start


def end(process):
    """It stays a zombie."""
    process.kill()
    os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOWAIT)


@pytest.fixture(params=["file", "process", "url", "command"])
def change(request, watching, spawn):
    """Starts a watcher of each kind, and gives what changes its subject and returns the lines to expect."""
    watching.append("old\n")
    watching.site.body = "<p>old"
    process = spawn()
    subjects = {"file": "log", "process": process.pid, "url": watching.site.url, "command": "'cat log'"}
    watching.start(f"{request.param} {subjects[request.param]}")

    def make():
        (watching.folder / "log").write_text("new\n")
        watching.site.body = "<p>new"
        end(process)
        special = {
            "file": ["log changed:", "- old", "+ new"],
            "process": [f"Process {process.pid} has exited."],
        }
        return special.get(request.param, ["- old", "+ new"])

    return make


def test_no_change_costs_no_redis_call_and_a_change_is_told_once(watching, change, monkeypatch):
    calls = []
    with monkeypatch.context() as patch:
        patch.setattr(Connection, "call", lambda *call, **_: calls.append(call))
        watching.check()
    assert calls == []
    assert change() == watching.check()
    assert watching.check() == watching.troubles == []


def test_a_change_between_two_workers_is_told_once(watching, change):
    expected = change()
    watching.restart()
    assert watching.check() == expected
    watching.restart()
    assert watching.check() == []


def test_a_worker_without_the_lease_stores_nothing(watching, change):
    change()
    watching.rig.store.watchers.release(watching.rig.service_runtime.id, ["default"])
    assert watching.check() == []
    assert watching.active_watcher.refused


def test_a_name_fires_when_its_last_process_has_gone_and_again_later(watching, spawn):
    first, second = spawn(), spawn()
    watching.start(f"process {spawn.name}")
    end(first)
    assert watching.check() == []
    end(second)
    assert watching.check() == [f"The last process named {spawn.name} has exited."]
    third = spawn()
    assert watching.check() == []
    end(third)
    assert len(watching.check()) == 1


def test_a_reused_pid_is_another_process(watching, spawn):
    watching.start(f"process {spawn().pid}")
    watched, service_runtime = watching.watched(), watching.rig.service_runtime
    word, ticks, boot = watched.baseline.split()
    service_runtime.store.watchers.report(
        service_runtime.id, watched, watched.baseline, f"{word} {int(ticks) - 1} {boot}", None
    )
    watching.restart()
    assert "has exited" in watching.check()[0]


def test_an_exit_before_the_first_check_is_reported(watching, spawn):
    process = spawn()
    end(process)
    watching.start(f"process {process.pid}")
    watching.check()
    assert "before the first check" in watching.troubles[0]


def test_the_same_visible_text_in_new_markup_and_headers_is_no_change(watching):
    site = watching.site
    site.body = "<p>Price: <b>5</b></p><p>In stock</p><script>1</script>"
    watching.start(f"url {site.url}")
    site.body = "<div id=x>Price:\n 5 In <i>st</i>ock</div><!-- 2 --><script>2</script>"
    site.body += "<p hidden>3</p><p style='display: none'>4</p>"
    site.headers["ETag"] = '"2"'
    assert watching.check() == []
    site.body = "only a request without the ETag would see this"
    assert watching.check() == watching.troubles == []
    assert site.requests[-1].headers["If-None-Match"] == '"2"'


@pytest.mark.parametrize(
    ("option", "page"),
    [
        ("selector '#p'", lambda value, noise: f"<p>{noise}</p>" + (f"<p id=p>{value}</p>" if value else "")),
        ("matching ^v", lambda value, noise: f"<p>{noise}</p><p>{value}</p>"),
        ("json $.a[0]", lambda value, noise: json.dumps({"at": noise, "a": [value] if value else []})),
    ],
)
def test_a_filter_that_misses_for_a_while_keeps_its_baseline(watching, option, page):
    watching.site.body = page("v1", 0)
    watching.start(f"url {watching.site.url} {option}")
    for noise, (value, lines) in enumerate([("", []), ("v1", []), ("v2", ["- v1", "+ v2"])], 1):
        watching.site.body = page(value, noise)
        assert watching.check() == lines
    assert watching.troubles == []


def test_a_failing_url_is_reported_once_with_no_secret_and_keeps_its_baseline(watching):
    site = watching.site
    watching.rig.profile.env_file.write_text("FEED_KEY=s3cr3t-value\n")
    site.body = "<p>a s3cr3t-value"
    watching.start(f"url {site.url}/?key=${{FEED_KEY}}&k=literal")
    assert site.requests[0].path == "/?key=s3cr3t-value&k=literal"
    site.status = 503
    for reported in (0, 0, 1, 1):
        watching.check()
        assert len(watching.troubles) == reported
    assert watching.troubles == [f"{site.url}/?*** answered HTTP 503 Service Unavailable"]
    site.status, site.body = 200, "<p>b s3cr3t-value"
    assert watching.check() == ["- a ***", "+ b ***"]
    assert watching.watched().trouble is None
    assert "s3cr3t" not in watching.watched().baseline


def test_the_models_url_obeys_the_address_rule(watching):
    watching.start(f"url {watching.site.url}", made_by="maker")
    watching.check(), watching.check()
    assert "loopback" in watching.troubles[0]
    assert watching.site.requests == []
    watching.rig.configure("agent: {private_addresses: [127.0.0.1]}")
    watching.check()
    assert len(watching.site.requests) == 1


def test_a_command_ignores_noise_and_its_failure_is_no_change(watching):
    watching.append("up\n")
    watching.start(r"command 'cat $NAME && echo at $RANDOM' ignoring 'at \d+'", env={"NAME": "log"})
    (watching.folder / "log").unlink()
    assert [watching.check() for _ in range(4)] == [[]] * 4
    (trouble,) = watching.troubles
    assert "exit code 1: cat: log" in trouble
    watching.append("")
    assert watching.check() == ["- up"]


def test_with_pipefail_a_failing_stage_of_a_command_is_no_change(watching):
    watching.append("up\n")
    watching.start("command 'cat log | sort'", pipefail=True)
    (watching.folder / "log").unlink()
    assert watching.check() == []


def test_a_command_runs_in_a_warm_container_that_can_write_nothing(watching, tmp_path):
    require_engine()
    watching.rig.configure(runtime=f"container, image: '{TEST_IMAGE}'")
    (tmp_path / "data").mkdir()
    watching.append("1\n")
    command = "cat /etc/hostname log; touch a /data/a 2>&1 | grep -c Read-only"
    watching.start({"kind": "command", "command": command}, mounts=[f"{tmp_path}/data:/data:rw"])
    assert json.loads(watching.watched().baseline)["lines"][1:] == ["1", "2"]
    watching.append("new\n")
    assert watching.check() == ["+ new"]


@pytest.mark.parametrize(
    ("schedule", "changes", "words"),
    [
        ("file ../.env", {}, "own data"),
        ("file ../state/redis.url", {}, "own data"),
        ("file /dev/null", {}, "device"),
        ("file log/x", {}, "cannot be read"),
        ("file log", {"queue": "any"}, "one machine"),
        ("process init", {"queue": "any"}, "one machine"),
        ("process 2147483647", {}, "no process"),
        ("url ${NOWHERE}", {}, "not set"),
        ("file ../SOUL.md", {"made_by": "m"}, "outside"),
        ("process init", {"made_by": "m", "runtime": "container"}, "container"),
        ("url http://127.0.0.1:9/", {"made_by": "m"}, "loopback"),
        ("url http://127.0.0.1:9/${KEY}", {"made_by": "m"}, "may not put KEY"),
    ],
)
def test_what_may_not_be_watched_is_refused(watching, schedule, changes, words):
    rig = watching.rig
    watching.append("")
    watching.create("file not-there-yet")
    job = rig.job().job
    job = job.model_copy(update={"schedule": parse_schedule(schedule, job.zone, rig.now), **changes})
    with pytest.raises(BadInput, match=words):
        check_watch(job, rig.profile)
