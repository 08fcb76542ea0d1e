"""Wakeline on a Debian 13 machine with systemd and cgroup v2: on Docker, on rootless Podman, and under compose.

The tests of one way share a guest, and each can also run alone.
"""

import json
import re
from collections import Counter
from datetime import UTC, datetime, timedelta

import pytest

from tests.support.model import Call
from tests.support.paths import ROOT
from tests.vm.guest import eventually

WORKSPACE = "~/.wakeline/workspace"
GRACE = 30  # the default of `worker.grace`, in seconds
TICK = timedelta(seconds=10)


def readme_commands():
    """The commands under the README's "What it does"."""
    block = re.search(r"## What it does\s+```sh\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL)
    return block[1].splitlines()


def time_of(text):
    return datetime.fromisoformat(text)


def test_the_readmes_commands_work_for_an_ordinary_user(machine):
    assert machine.guest.run("id -u; stat -f -c %T /sys/fs/cgroup").split() == ["1000", "cgroup2fs"]
    assert "can reach this chat" in machine.webhook.texts()[0]

    printed = {command.partition("#")[0].strip(): machine.guest.run(command) for command in readme_commands()}

    assert "/dev/vda" in printed["wakeline cron try disk"]
    assert "http://127.0.0.1:8750/" in printed["wakeline dashboard"]
    assert "runtime container" in printed["wakeline doctor"]
    (summary,) = machine.api("GET", "/jobs?kind=prompt")
    machine.model.script(Call("terminal", {"command": "jq --null-input 6*7"}), "Five lines.")
    assert "Five lines." in machine.message_about(machine.start_run(summary["id"]))
    assert "42" in machine.model.results[0]


def test_a_job_runs_in_the_job_image_and_its_files_are_the_users(machine):
    marker = "/run/.containerenv" if machine.way == "podman" else "/.dockerenv"
    machine.create("tools", command=f"set -e; ls {marker}; type git curl jq ssh rsync python; touch made")

    run = machine.ended(machine.start_run("tools"))

    assert run["status"] == "succeeded", run
    assert machine.guest.run(f"stat -c %U:%G {WORKSPACE}/made") == "ann:ann\n"


def test_limits_reach_the_kernel(machine):
    command = "cd /sys/fs/cgroup && cat cpu.max memory.max memory.swap.max pids.max"
    machine.create("limited", command=command, cpus=0.5, memory="64m")

    run = machine.ended(machine.start_run("limited"))

    cpu, memory, swap, processes = run["stdout"].splitlines()
    assert (cpu, memory, swap) == ("50000 100000", str(64 * 2**20), "0")
    assert 512 <= int(processes) < 520  # the container needs a few of its own


def test_a_job_that_takes_too_much_memory_is_told_so(machine):
    machine.create("greedy", command="python -c 'b\"x\" * 200_000_000'", cpus=0.5, memory="64m")

    run = machine.ended(machine.start_run("greedy"))

    assert run["status"] == "failed" and "out of memory" in run["reason"], run


def test_buildkit_builds_the_stack_and_it_is_healthy(machine):
    if machine.way != "compose":
        pytest.skip("only compose has a stack")
    built = (machine.guest.logs / "compose-up.log").read_text()
    assert "load build definition from Dockerfile" in built  # only BuildKit says this

    def health():
        return set(machine.guest.run("docker compose ps --format '{{.Health}}'").split())

    eventually(lambda: health() == {"healthy"}, "each container is healthy")


def test_the_service_takes_the_place_of_the_terminal(machine):
    if machine.way == "compose":
        pytest.skip("compose needs no service")
    machine.keep_running()

    shown = json.loads(machine.guest.run("wakeline service show --json"))

    assert (shown["state"], shown["enabled"], shown["warnings"]) == ("running", True, [])
    assert shown["file"] == "/home/ann/.config/systemd/user/wakeline.service"
    machine.create("served", command="echo hello", deliver="all", silent=False)
    assert "hello" in machine.message_about(machine.start_run("served"))


def test_at_a_reboot_jobs_get_their_grace_and_the_alert_names_the_shutdown(machine):
    machine.keep_running()
    # An engine that stops a container by itself waits 10 s.
    wait = "touch waits; until [ -e rebooting ]; do sleep 0.5; done"
    machine.create("finishes", command=f"{wait}; sleep 18; echo finished", timeout="1h")
    machine.create("endless", command="while date +%s >>alive; do sleep 1; done", timeout="1h")
    finishes, endless = machine.start_run("finishes"), machine.start_run("endless")
    both_run = f"cd {WORKSPACE} && ls waits alive >/dev/null && echo yes"
    eventually(lambda: machine.guest.run(both_run, check=False), "both jobs run")

    machine.guest.reboot(first=f"date +%s >{WORKSPACE}/rebooting")
    machine.wait_until_working()

    finished, stopped = machine.ended(finishes), machine.ended(endless)
    assert (finished["status"], finished["stdout"]) == ("succeeded", "finished\n"), finished
    began, last_alive = machine.guest.run(f"cd {WORKSPACE} && cat rebooting && tail -n 1 alive").split()
    assert int(last_alive) - int(began) >= GRACE - 2
    assert stopped["status"] == "failed", stopped
    alert = machine.message_about(endless)
    assert "shut down" in alert and "Docker" not in alert, alert


def test_power_cuts_lose_and_double_nothing(machine):
    machine.keep_running()
    note_run = "echo $WAKELINE_RUN_ID | tee -a ticks && sync ticks"
    machine.create("tick", f"every {TICK.seconds}s", command=note_run, deliver="all", silent=False)
    seen = {}

    for cut in (1, 2):
        seen |= {run["id"]: run for run in cut_power_during_a_run(machine, f"long-{cut}")}

    machine.api("POST", "/jobs/tick/pause")
    for run in machine.runs("tick"):
        if run["status"] in ("queued", "running"):
            machine.ended(run["id"])
    runs = machine.runs("tick")
    succeeded = {run["id"] for run in runs if run["status"] == "succeeded"}
    assert seen.keys() <= {run["id"] for run in runs}
    assert {run["id"] for run in seen.values() if run["status"] == "succeeded"} <= succeeded
    assert_each_slot_is_there_once(runs)
    executions = Counter(machine.guest.run(f"cat {WORKSPACE}/ticks").split())
    assert max(executions.values()) == 1 and succeeded <= executions.keys()
    for run in succeeded:
        assert run in machine.message_about(run)
    assert_each_has_a_whole_record(machine, succeeded)


def cut_power_during_a_run(machine, job):
    """Checks what becomes of that run's job. Returns the runs of `tick` as they were just before the cut."""
    once_for_long = f"[ -e {job} ] || {{ touch {job} && sync {job} . && sleep 3000; }}"
    machine.create(job, "every 30s", command=once_for_long, timeout="1h")
    eventually(lambda: machine.guest.run(f"ls {WORKSPACE}/{job}", check=False), "the long run has begun")
    dying = machine.runs(job)[0]
    assert dying["status"] == "running"
    # A record that was written seconds ago is the one that a cut can leave empty.
    messages = len(machine.webhook.posts)
    eventually(lambda: len(machine.webhook.posts) > messages, "a tick is reported")
    before = machine.runs("tick")

    machine.guest.cut_power()
    next_slot = time_of(dying["scheduled_at"]) + timedelta(seconds=30)
    eventually(lambda: datetime.now(UTC) > next_slot, "the job has missed a slot")
    machine.guest.boot()
    machine.wait_until_working()

    assert machine.ended(dying["id"])["status"] == "lost"
    assert "lost" in machine.message_about(dying["id"])
    booted_at = time_of(machine.guest.run('date --iso-8601=seconds --date "$(uptime --since)"').strip())

    eventually(lambda: any(run["status"] == "succeeded" for run in machine.runs(job)), f"{job} runs again")
    # A later slot may be skipped, if it comes while the catch-up run is unfinished.
    lost, catch_up, *_ = (
        run
        for run in machine.runs(job)
        if run["reason"] != "missed" and run["finished_at"] and time_of(run["finished_at"]) > booted_at
    )
    assert (lost["id"], catch_up["status"]) == (dying["id"], "succeeded"), catch_up
    machine.api("POST", f"/jobs/{job}/pause")
    return before


def assert_each_slot_is_there_once(runs):
    """One skipped run can stand for several slots."""
    slots = [time_of(run["scheduled_at"]) + TICK * number for run in runs for number in range(run["slots"])]
    assert slots == [slots[0] + TICK * number for number in range(len(slots))]


def assert_each_has_a_whole_record(machine, runs):
    assert machine.guest.run("find ~/.wakeline/cron -type f -empty") == ""
    whole = machine.guest.run(
        "grep --recursive --files-with-matches '^## stderr' ~/.wakeline/cron/output/tick"
    )
    assert runs <= set(re.findall(r"_(\w{16})\.md", whole))
