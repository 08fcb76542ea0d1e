"""The translation of a request to create a container, from Docker's API to Podman's."""

from pathlib import Path

from worker.sandbox.command import Command, ContainerSettings
from worker.sandbox.container.plan import make_plan
from worker.sandbox.container.spec import Program, engine_config
from worker.sandbox.engine_info import EngineInfo
from worker.sandbox.image import Image
from worker.sandbox.podman import translate

# Podman always lets us attach, ends stdin with the connection, and ignores CMD when it is given an entrypoint.
# The translation chooses the user namespace itself.
NOT_NEEDED = {"AttachStdin", "AttachStdout", "AttachStderr", "StdinOnce", "Cmd", "UsernsMode"}


class Watched(dict):
    def __init__(self, entries):
        super().__init__(entries)
        self.unread = set(entries)

    def __getitem__(self, key):
        self.unread.discard(key)
        return super().__getitem__(key)

    def get(self, key, default=None):
        self.unread.discard(key)
        return super().get(key, default)


def test_no_setting_of_a_container_is_lost_on_podman(tmp_path):
    engine = EngineInfo("Podman", "5", 2, frozenset({"memory", "cpu", "pids"}), False, False, None)
    command = Command(("true",), tmp_path, {}, 1, ContainerSettings("default"))
    plan = make_plan(command, Image("id", has_volumes=False), engine)
    config = engine_config(plan, Program(["true"]), "worker", {}, {}, Path("/attachments"))
    host = Watched(config["HostConfig"])
    request = Watched({**config, "HostConfig": host})
    translate(request, is_rootless=False)
    assert request.unread | host.unread == NOT_NEEDED
