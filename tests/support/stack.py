"""The compose stack of a checkout, under a project name and a user's home folder of the test's own."""

import json
import os
import secrets
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

from tests.support import images
from tests.support.engine import TEST_IMAGE, require_engine
from tests.support.ntfy_server import free_port
from worker.sandbox.image import has_image, job_image_tag

ROOT = Path(__file__).parents[2]
BASE = "wakeline-test-base:pip"
IMAGE = "wakeline-test-services:1"  # kept, so that the next build finds its layers
_PLUGIN = ROOT / ".tools" / "docker-compose" / "bin" / "docker-compose"


def require_compose():
    require_engine()
    if not _PLUGIN.exists():
        stop = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
        stop("docker compose is missing. Run tests/install-servers.")
    if not has_image(BASE):
        _make_base()


def _make_base():
    """The test image, with what pip needs behind this machine's package proxy."""

    def docker(*args):
        return subprocess.run(["docker", *args], check=True, capture_output=True, text=True).stdout.strip()

    settings = {name: os.environ[name] for name in ["PIP_INDEX_URL"] if name in os.environ}
    container = docker("create", TEST_IMAGE, "true")
    try:
        if authorities := os.environ.get("PIP_CERT"):
            docker("cp", "--follow-link", authorities, f"{container}:/etc/pip.crt")
            settings["PIP_CERT"] = "/etc/pip.crt"
        docker(
            "commit", *(f"--change=ENV {name}={value}" for name, value in settings.items()), container, BASE
        )
    finally:
        docker("rm", container)


class Stack:
    def __init__(self, file="docker-compose.yml", uid=None, checkout=ROOT):
        self.checkout = checkout
        # Not in /tmp, which the stack shares anyway.
        self.folder = Path(tempfile.mkdtemp(prefix="wl-", dir="/var/tmp"))
        self.user_home, self.uid = self.folder / "ann", os.getuid() or uid
        self.user_home.mkdir(mode=0o750)
        self.give(self.user_home)
        self.home = self.user_home / ".wakeline"
        plugins = self.folder / "docker" / "cli-plugins"
        plugins.mkdir(parents=True)
        (plugins / "docker-compose").symlink_to(_PLUGIN)
        self.port, self.flower_port = free_port(), free_port()
        self.env = {
            **{name: value for name, value in os.environ.items() if name != "TZ"},
            "HOME": str(self.user_home),
            "DOCKER_CONFIG": str(plugins.parent),
            "COMPOSE_FILE": str(checkout / file),
            "COMPOSE_PROJECT_NAME": f"wakeline-test-{secrets.token_hex(4)}",
            "WAKELINE_BASE_IMAGE": BASE,
            "WAKELINE_IMAGE": IMAGE,
            "WAKELINE_PORT": str(self.port),
            "WAKELINE_FLOWER_PORT": str(self.flower_port),
            "WAKELINE_HEALTH_INTERVAL": "8s",
        }

    def __enter__(self):
        # The base stands in for the job image, whose own build has a test and takes a minute.
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("WAKELINE_BASE_IMAGE", BASE)
            images.tag(BASE, job_image_tag())
        return self

    def __exit__(self, *_):
        print(self.compose("--profile", "*", "logs", "--tail", "40", code=None).stdout)
        self.compose("--profile", "*", "down", "--volumes")
        shutil.rmtree(self.folder)

    def give(self, path):
        if not os.getuid():
            os.chown(path, self.uid, self.uid)
        return path

    def run(self, *argv, code=0, cwd=None):
        cwd = cwd or self.checkout
        argv = [*map(str, argv)]
        done = subprocess.run(argv, env=self.env, cwd=cwd, capture_output=True, text=True, input="")
        assert code is None or done.returncode == code, done.stdout + done.stderr
        return done

    def compose(self, *args, code=0):
        return self.run("docker", "compose", *args, code=code)

    def wakeline(self, *args, code=0):
        return self.run(self.checkout / "deploy" / "wakeline", *args, code=code, cwd=self.user_home)

    def containers(self):
        ids = self.compose("ps", "--quiet").stdout.split()
        return json.loads(self.run("docker", "inspect", *ids).stdout)
