"""A real Podman service with its own storage, settings and socket, run by root or by an ordinary user."""

import os
import shlex
import shutil
import socket
import stat
import subprocess
import sys
import tempfile
from contextlib import closing
from pathlib import Path

import psutil
import pytest
from docker import APIClient

from tests.support.engine import TEST_IMAGE, require_engine
from tests.support.ntfy_server import TOOLS, installed
from tests.support.paths import ROOT
from tests.support.waiting import until
from worker.sandbox.engine import Engine

USER_ID = 4321
_COPY_SECONDS = 600

_SETTINGS = """
[containers]
seccomp_profile = "{tools}/share/containers/seccomp.json"
default_ulimits = ["nofile=1024:1024", "nproc=8192:8192"]  # not every root may raise its own
[network]
network_backend = "netavark"
network_config_dir = "{folder}/networks"
default_rootless_network_cmd = "slirp4netns"
[engine]
cgroup_manager = "cgroupfs"
events_logger = "file"
exit_command_delay = 10
lock_type = "file"
runtime = "runc"
tmp_dir = "{folder}/run/libpod"
conmon_path = ["{tools}/bin/conmon"]
helper_binaries_dir = ["{tools}/bin", "{tools}/lib/podman", "{tools}/libexec/podman"]
[engine.runtimes]
runc = ["{tools}/bin/runc"]
"""
_STORAGE = """
[storage]
driver = "overlay"
graphroot = "{folder}/storage"
rootless_storage_path = "{folder}/storage"
runroot = "{folder}/run/storage"
"""
# Gives the user what a distribution would: an account, subordinate ids and a tun device. Only the commands that run
# in this mount namespace see them.
_PREPARE_USER = f"""
mount -t tmpfs none "$HOME/etc"
mkdir "$HOME/etc/new" "$HOME/etc/work"
mount -t overlay -o "lowerdir=/etc,upperdir=$HOME/etc/new,workdir=$HOME/etc/work" none /etc
echo "tester:x:{USER_ID}:{USER_ID}::$HOME:/bin/sh" >>/etc/passwd
echo tester:200000:65536 | tee /etc/subuid >/etc/subgid
mount -t tmpfs none /dev/net
mknod -m 666 /dev/net/tun c 10 200
"""
_BECOME_USER = f"""
mount --make-rshared /
exec setpriv --reuid={USER_ID} --regid={USER_ID} --clear-groups "$@"
"""


def _show_the_programs():
    """Shell code for when Python or the checkout is in a closed folder, such as /root. It shows only these there."""
    before, covers, after = [], set(), []
    for number, path in enumerate(sorted({Path(sys.base_prefix).resolve(), ROOT, TOOLS.resolve()})):
        closed = [folder for folder in path.parents if not folder.stat().st_mode & stat.S_IXOTH]
        if closed:
            kept, place = f'"$HOME/etc/{number}"', shlex.quote(str(path))
            before.append(f"mkdir {kept}; mount --rbind {place} {kept}")
            covers.add(f"mount -t tmpfs -o mode=755 none {shlex.quote(str(closed[-1]))}")
            after.append(f"mkdir -p {place}; mount --rbind {kept} {place}")
    return "\n".join([*before, *covers, *after])


class Podman:
    """It has the test image. Root's has no way out: its bridge and its firewall rules are in a namespace."""

    def __init__(self, *, rootless=False):
        if sys.platform != "linux" or os.geteuid() != 0:
            pytest.skip("only root on Linux can start the tests' own Podman")
        require_engine()
        self._tools = installed("podman/bin/podman").resolve().parents[1]
        self._rootless = rootless

    def __enter__(self):
        self.folder = Path(tempfile.mkdtemp(prefix="wl-podman-"))
        self.socket = self.folder / "run" / "podman" / "podman.sock"
        self.address = f"unix://{self.socket}"
        self._write_settings()
        command = self.as_its_user(
            str(self._tools / "bin" / "podman"), "system", "service", "--time=0", self.address
        )
        if not self._rootless:
            command = ["unshare", "--net", *command]
        with (self.folder / "log").open("w") as log:
            self._service = subprocess.Popen(command, env=self.env, cwd=self.folder, stdout=log, stderr=log)
        try:
            until(self._answers, 60)
            self._copy_test_image()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        self._podman("rm", "--all", "--force", "--time=0")
        self._service.terminate()
        self._service.wait()
        until(lambda: not self._is_cleaning_up(), 120)
        if self._rootless:
            self._podman("system", "migrate")  # ends the process that holds the user's namespaces
        subprocess.run(["umount", "--quiet", self.folder / "storage" / "overlay"])
        shutil.rmtree(self.folder)

    def as_its_user(self, *command):
        """The command line that runs this as the user of the service. It needs `env`."""
        if self._rootless:
            script = _PREPARE_USER + _show_the_programs() + _BECOME_USER
            return ["unshare", "--mount", "sh", "-ec", script, "sh", *command]
        return list(command)

    def _write_settings(self):
        for name in ("run/podman", "bin", "etc", ".config/containers"):
            (self.folder / name).mkdir(parents=True)
        settings = self.folder / ".config" / "containers"
        places = {"tools": self._tools, "folder": self.folder}
        (settings / "containers.conf").write_text(_SETTINGS.format(**places))
        (settings / "storage.conf").write_text(_STORAGE.format(**places))
        shutil.copy(self._tools / "etc" / "containers" / "policy.json", settings)
        # For `info`, Podman asks dpkg which package each of its helpers is from. None is, and asking takes a second.
        (self.folder / "bin" / "dpkg-query").symlink_to("/bin/false")
        self.env = {
            "PATH": f"{self.folder}/bin:{os.environ['PATH']}:{self._tools}/bin:/usr/sbin:/sbin",
            "HOME": str(self.folder),
            "XDG_RUNTIME_DIR": str(self.folder / "run"),
            "CONTAINERS_CONF": str(settings / "containers.conf"),
            "CONTAINERS_STORAGE_CONF": str(settings / "storage.conf"),
        }
        if self._rootless:
            subprocess.run(["chown", "-hR", f"{USER_ID}:{USER_ID}", self.folder], check=True)

    def _podman(self, *arguments):
        command = self.as_its_user(str(self._tools / "bin" / "podman"), *arguments)
        return subprocess.run(command, env=self.env, cwd=self.folder, capture_output=True)

    def _is_cleaning_up(self):
        """After each container, Podman runs once more in the background, with its storage as an argument."""
        storage = str(self.folder / "storage")
        return any(storage in (each.info["cmdline"] or ()) for each in psutil.process_iter(["cmdline"]))

    def _answers(self):
        assert self._service.poll() is None, (self.folder / "log").read_text()
        with socket.socket(socket.AF_UNIX) as probe:
            return probe.connect_ex(str(self.socket)) == 0

    def _copy_test_image(self):
        target = APIClient(self.address, version="1.41", timeout=_COPY_SECONDS)
        with closing(Engine()) as engine, engine.api() as source, closing(target):
            source.timeout = _COPY_SECONDS
            said = list(target.load_image(source.get_image(TEST_IMAGE)))
        assert not any("error" in step for step in said), said
