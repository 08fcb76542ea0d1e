"""Containers, volumes and networks that belong to someone other than Wakeline, made with the `docker` command."""

import secrets
import subprocess

from tests.support.engine import TEST_IMAGE, require_engine


class Neighbours:
    """Each name starts with `prefix`, which is this object's alone. All of them are removed at the end."""

    def __init__(self):
        require_engine()
        self.prefix = f"wakeline-test-{secrets.token_hex(4)}"
        self._made = []

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for removal in reversed(self._made):
            self.docker(*removal, check=False)

    def docker(self, *args, check=True):
        done = subprocess.run(["docker", *args], capture_output=True, text=True)
        assert not check or done.returncode == 0, done.stderr
        return done.stdout.strip()

    def create(self, *options, labels=None, image=TEST_IMAGE, command=("sleep", "3600")):
        """Creates a container, and returns its name."""
        name = self._new_name()
        self._made.append(("rm", "--force", "--volumes", name))
        labelling = [f"--label={label}={value}" for label, value in (labels or {}).items()]
        # Podman's `rm --force` first sends the stop signal, and with runc 1.4 it takes "no limit" for one process.
        options = ("--network=none", "--stop-signal=KILL", "--pids-limit=2048", *options)
        self.docker("create", "--name", name, *labelling, *options, image, *command)
        return name

    def start(self, *options, **settings):
        return self.docker("start", self.create(*options, **settings))

    def volume(self):
        return self._make("volume")

    def network(self):
        return self._make("network", "--internal")

    def service_labels(self, service):
        """The labels by which compose knows a container of the service `prefix/service`."""
        labels = {"project": self.prefix, "service": service, "oneoff": "False", "config-hash": "1"}
        return {f"com.docker.compose.{name}": value for name, value in labels.items()}

    def log(self, container):
        done = subprocess.run(["docker", "logs", container], capture_output=True, text=True, check=True)
        return done.stdout + done.stderr

    def commands_in(self, container):
        _, *rows = self.docker("top", container, "-eo", "pid,stat,args").splitlines()
        return [row.split(None, 2)[2] for row in rows if not row.split()[1].startswith("Z")]

    def _make(self, kind, *options):
        name = self._new_name()
        self._made.append((kind, "rm", name))
        self.docker(kind, "create", *options, name)
        return name

    def _new_name(self):
        return f"{self.prefix}-{len(self._made)}"
