"""Named volumes and networks of other projects, and the root that may read every owner's files."""

from pathlib import Path

import pytest

from tests.support.neighbours import Neighbours
from tests.support.sandbox import Rig
from tests.support.waiting import until
from wakeline.access.containers import Volume


@pytest.fixture
def neighbours():
    with Neighbours() as made:
        yield made


@pytest.fixture
def box(tmp_path, neighbours):
    made = Rig("container", tmp_path)
    yield made
    made.close()


def test_a_missing_volume_is_not_made(box, neighbours):
    name = f"{neighbours.prefix}-typo"
    assert f"There is no volume {name}" in box.run("true", volumes=(Volume(name, Path("/data"), True),)).cause
    assert name not in neighbours.docker("volume", "ls")


def test_root_reads_the_files_of_several_owners_and_cannot_change_them(box, neighbours):
    name, root = neighbours.volume(), {"user": "0:0", "overrides_permissions": True}
    writable, read_only = ((Volume(name, Path("/data"), mode),) for mode in (False, True))
    fill = "umask 077; for id in 70 999; do mkdir /data/$id; echo $id > /data/$id/f; chown -R $id /data/$id; done"
    assert box.run(fill, volumes=writable, **root).text == ""
    backup = box.run("cat /data/*/f; touch /data/new", volumes=read_only, **root)
    assert backup.stdout == b"70\n999\n" and b"Read-only" in backup.stderr
    assert box.run("cat /data/*/f", volumes=read_only, user="0:0").stdout == b""
    until(lambda: not box.containers())  # or the volume could not be removed


@pytest.mark.slow
def test_a_warm_container_soon_leaves_another_projects_network(box, neighbours):
    network = neighbours.network()
    assert box.run("true", network=network).text == box.run("true", network="none").text == ""
    until(lambda: box.sandbox.tidy() or neighbours.docker("network", "rm", network, check=False))
    until(lambda: len(box.containers()) == 1)
