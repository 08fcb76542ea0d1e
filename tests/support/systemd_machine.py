"""A machine that runs a real systemd: a container that has no network."""

import io
import json
import os
import sys
from contextlib import closing, contextmanager
from pathlib import Path

import pytest

from tests.support import images
from tests.support.engine import TEST_IMAGE, require_engine
from tests.support.waiting import until
from worker.sandbox.engine import Engine

needs_systemd = pytest.mark.skipif(
    os.environ.get("TEST_SYSTEMD") != "1", reason="set TEST_SYSTEMD=1 to run it"
)
# The masked units would reach for the kernel, which the container shares with this machine.
_IMAGE = f"""
FROM {TEST_IMAGE}
RUN apt-get update -qq \
 && apt-get install -y -qq --no-install-recommends systemd dbus-user-session libpam-systemd redis-server procps \
 && useradd --create-home --uid 1000 ada && chmod 755 /root \
 && systemctl mask getty.target redis-server systemd-binfmt systemd-modules-load systemd-sysctl \
    proc-sys-fs-binfmt_misc.automount sys-kernel-config.mount sys-kernel-debug.mount sys-kernel-tracing.mount
"""
# Its cgroup namespace keeps systemd within the container's own group.
_BOOT = """
if [ -e /sys/fs/cgroup/cgroup.controllers ]; then mount -o remount,rw /sys/fs/cgroup
else mount -t tmpfs tmpfs /sys/fs/cgroup; fi
exec /lib/systemd/systemd
"""


class Machine:
    def __init__(self, api, container, env):
        self._api, self._container = api, container
        self.user, self.env = "root", {"LANG": "C.UTF-8", **env}

    def __call__(self, *command, code=0, user=None, detach=False):
        call = self._api.exec_create(self._container, command, user=user or self.user, environment=self.env)
        printed = self._api.exec_start(call, detach=detach)
        if detach:
            return ""
        assert code in (None, self._api.exec_inspect(call)["ExitCode"]), printed.decode()
        return printed.decode()

    def json(self, *words, code=0):
        return json.loads(self("sh", "-c", 'wakeline "$@" --json 2>/dev/null', "-", *words, code=code))

    def state(self):
        return self.json("service", "show", code=None)["state"]

    def boot(self):
        self._api.restart(self._container, timeout=120)
        until(lambda: self("systemctl", "is-system-running", code=None).strip() in ("running", "degraded"))

    def make_home(self, path):
        self.env["WAKELINE_HOME"] = path
        self("sh", "-c", 'mkdir "$0" && echo "sandbox: {runtime: host}" > "$0/config.yaml"', path)

    def start_run(self, job_id):
        """It ends 2 s after `up` has begun to stop."""
        command = "while pgrep -f '[c]onsole beat'; do sleep 0.5; done; sleep 2"
        self.json("cron", "create", "1d", "--id", job_id, "--command", command)
        self("wakeline", "cron", "run", job_id)
        until(lambda: self.outcome(job_id) == "running")

    def outcome(self, job_id):
        return self.json("runs", "list", job_id)[0]["status"]


@contextmanager
def systemd_image():
    require_engine()
    name = images.new_name()
    with closing(Engine()) as engine, engine.api() as api:
        steps = api.build(
            fileobj=io.BytesIO(_IMAGE.encode()), tag=name, network_mode="host", rm=True, decode=True
        )
        assert [step for step in steps if "error" in step] == []
    try:
        yield name
    finally:
        images.remove(name)


@contextmanager
def booted_machine(image, folders, env):
    """It can read the folders and this Python, at their own paths. Its commands get the variables in `env`."""
    shared = {*folders, Path(sys.base_prefix)} - {Path("/usr")}
    with closing(Engine()) as engine, engine.api() as api:
        host = api.create_host_config(
            binds=[f"{folder}:{folder}:ro" for folder in shared],
            cap_add=["SYS_ADMIN"],
            cgroupns="private",
            network_mode="none",
            tmpfs={"/run": "", "/run/lock": ""},
        )
        container = api.create_container(
            image,
            ["sh", "-c", _BOOT],
            environment={"container": "docker"},
            stop_signal="SIGRTMIN+3",
            host_config=host,
        )
        try:
            made = Machine(api, container, env)
            made.boot()
            yield made
            print(made("journalctl", "--lines=100", "--no-pager", user="root"))
        finally:
            api.remove_container(container, force=True)
