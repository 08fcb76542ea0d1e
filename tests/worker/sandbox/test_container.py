"""What a container gives a command, and what it keeps from it."""

import json
import os
import secrets
import signal
import socket
import subprocess
import sys
import tempfile
from contextlib import closing
from pathlib import Path
from threading import Event

import pytest

from tests.support import images
from tests.support.engine import TEST_IMAGE, require_engine
from tests.support.sandbox import Rig, wait_until
from worker.sandbox.command import Mount
from worker.sandbox.container import idmap
from worker.sandbox.container.lifecycle import ContainerLifecycle
from worker.sandbox.container.user import STAND_IN
from worker.sandbox.engine import Engine

as_root = pytest.mark.skipif(
    os.geteuid() != 0 or sys.platform != "linux", reason="needs a root worker on Linux"
)
HOG = ["python3", "-c", "x = b'x' * 2**30"]


@pytest.fixture
def rig(tmp_path):
    require_engine()
    with closing(Rig("container", tmp_path)) as rig:
        yield rig
    assert rig.containers() == []
    assert list(rig.state.glob("*")) == []


@pytest.fixture
def api():
    require_engine()
    with closing(Engine()) as engine, engine.api() as api:
        yield api


@pytest.fixture(scope="module")
def no_shell():
    require_engine()
    with images.built("rm /bin/sh", 'ENTRYPOINT ["false"]', 'CMD ["extra"]') as tag:
        yield tag


def where(rig, **settings):
    return rig.run("echo $HOSTNAME", **settings).text


def needs_limit(rig, controller):
    if controller not in rig.sandbox.engine.info().controllers:
        pytest.skip(f"this engine has no {controller} cgroup")


def test_it_has_no_rights(rig):
    status = rig.run("cat /proc/self/status; echo Nets: $(ls /sys/class/net)", network="none").text
    facts = {line.split()[0]: line.split()[1:] for line in status.splitlines()}
    assert "0" not in facts["Uid:"] + facts["Gid:"] or rig.sandbox.engine.info().rootless
    assert facts["CapEff:"] == facts["CapBnd:"] == ["0" * 16]
    assert (facts["NoNewPrivs:"], facts["Seccomp:"]) == (["1"], ["2"])
    assert not {"eth0", "tap0"} & set(facts["Nets:"])


def test_each_limit_is_in_the_kernel_or_is_named_as_missing(rig):
    cores = rig.sandbox.engine.info().cores
    # For each limit: its file in cgroup v2 and in v1, and its value.
    limits = {
        "memory": ("memory.max", "memory/memory.limit_in_bytes", 2**27),
        "CPUs": ("cpu.max", "cpu/cpu.cfs_quota_us", cores * 100_000),
        "processes": ("pids.max", "pids/pids.max", 50 + 5),
    }
    for name, (new, old, value) in limits.items():
        result = rig.run(f"cd /sys/fs/cgroup; cat {new} {old}", memory=2**27, cpus=1000, processes=50)
        is_held = result.stdout.split()[:1] == [b"%d" % value]
        named = "".join(rig.sandbox.troubles).partition("without them:")[2].partition(".")[0]
        assert is_held != (name in named), (name, result, named)


def test_nothing_is_writable_but_the_folder_the_attachments_and_scratch(rig):
    places = "/ /run /var/tmp /etc $(cut -d' ' -f5 /proc/self/mountinfo)"
    script = f"for place in {places}; do touch $place/probe 2>/dev/null && echo $place; done; true"
    writable = set(rig.run(script).text.split())
    if rig.sandbox.engine.info().name == "Docker":
        writable.discard("/dev")  # for root in the container, as docs/sandbox.md says
    assert writable == {str(rig.cwd), "/wakeline-attachments", "/tmp", "/home/job", "/dev/shm", "/dev/mqueue"}


def test_under_rootless_podman_the_files_of_any_user_are_yours(rig):
    info = rig.sandbox.engine.info()
    if not (info.rootless and info.name == "Podman"):
        pytest.skip("needs a rootless Podman")
    assert rig.run("touch new ~/own; id -u", user="1234:1234").text == "1234"
    assert (rig.cwd / "new").stat().st_uid == os.geteuid()


def test_only_scratch_is_writable_and_the_next_run_finds_it_empty(rig):
    assert b"Read-only file system" in rig.run("touch /var/tmp/x").stderr
    first = rig.run(
        "set -e; for d in ~ /tmp /dev/shm; do mkdir -p $d/left/deep; touch $d/.left $d/..left $d/$'left\\n'; "
        'ln -s /nowhere $d/left-link; done; ln -s "$PWD" ~/left-work; touch kept /dev/mqueue/left; '
        "cp /bin/true /tmp/left-true; /tmp/left-true; cp /bin/true ~; ~/true; echo $HOSTNAME"
    )
    second = rig.run("ls -A ~; ls -A /tmp /dev/shm /dev/mqueue | grep left; echo $HOSTNAME")
    assert second.text == first.text
    assert (rig.cwd / "kept").exists()


@pytest.mark.parametrize(
    "mess",
    [
        "mkdir -p ~/a/b; chmod 0 ~/a",
        "touch ~/a; chmod 0 ~",
        "python3 -c 'import ctypes; assert ctypes.CDLL(None).shmget(7, 4096, 0o1600) >= 0'",
    ],
)
def test_a_container_that_cannot_be_wiped_is_replaced(rig, mess):
    first = rig.run(f"{mess} && echo $HOSTNAME").text
    assert rig.run("ls -A ~; echo $HOSTNAME").text not in (first, "")


def test_the_user_has_an_account(rig):
    script = "import os, pwd; me = pwd.getpwuid(os.getuid()); print(me.pw_name, me.pw_dir)"
    assert rig.run(["python3", "-c", script]).text == rig.run("echo $USER $HOME").text


def test_secrets_show_neither_to_the_engine_nor_to_the_next_run(rig, api):
    secret = secrets.token_hex(16)
    cancel = Event()
    first = rig.run(f"echo $HOSTNAME # {secret}", env={"TOKEN": secret}).text
    second = rig.run("echo $HOSTNAME; cat /proc/[0-9]*/environ /proc/[0-9]*/cmdline; true").text
    assert second.startswith(first)
    assert secret not in second
    run = rig.start(f"{rig.nap} # {secret}", env={"TOKEN": secret}, cancel=cancel)
    wait_until(rig.nappers)
    assert secret not in json.dumps(api.inspect_container(first))
    cancel.set()
    run.result()


def test_containers_are_shared_only_by_equal_enclosures(rig, tmp_path):
    warm = where(rig)
    others = [
        {"tenant": "agent"},
        {"profile": "other"},
        {"cwd": tmp_path.resolve()},
        {"fresh": True},
        {"fresh": True},
    ]
    assert len({warm, *(where(rig, **settings) for settings in others)}) == 1 + len(others)
    assert where(rig) == warm


def test_a_container_is_destroyed_after_a_timeout(rig):
    assert rig.run(rig.nap, timeout=0.1).status == "timed_out"
    wait_until(lambda: not rig.containers())


@pytest.mark.parametrize("fault", ["kill", "pause"])
def test_an_idle_container_that_stopped_answering_is_replaced(rig, api, fault, monkeypatch):
    if fault == "pause" and not rig.sandbox.engine.info().controllers:
        pytest.skip("an engine pauses a container through its cgroup")
    monkeypatch.setattr("worker.sandbox.container.warm._READY_SECONDS", 2)
    first = where(rig)
    getattr(api, fault)(first)
    assert rig.run("echo ran >>log; echo $HOSTNAME").text != first
    assert (rig.cwd / "log").read_text() == "ran\n"


def test_a_command_whose_container_is_killed_fails_and_is_not_started_again(rig, api):
    run = rig.start(f"echo ran >>log; {rig.nap}")
    wait_until(rig.nappers)
    api.kill(rig.containers()[0]["Id"])
    assert (run.result().status, run.result().exit_code) == ("failed", None)
    assert "container ended" in run.result().cause
    assert (rig.cwd / "log").read_text() == "ran\n"


@pytest.mark.parametrize("hog", [HOG, "head -c 40M /dev/zero >/tmp/a; cat /dev/zero >~/b"])
def test_out_of_memory_is_named_and_not_blamed_on_the_next_run(rig, hog):
    needs_limit(rig, "memory")
    result = rig.run(hog, memory=2**26)
    assert (result.status, result.exit_code) == ("failed", 137)
    assert "out of memory at its limit of 64 MB" in result.cause
    assert rig.run("exit 137", memory=2**26).cause is None


def test_the_process_limit_is_named(rig):
    needs_limit(rig, "pids")
    result = rig.run(["sh", "-c", f"for i in $(seq 100); do {rig.nap} & done"], processes=20)
    assert result.status == "failed"
    assert "process limit of 20" in result.cause
    assert rig.nappers() == []


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"image": images.MISSING_IMAGE}, f"image {images.MISSING_IMAGE} is not on this machine"),
        ({"image": "127.0.0.1:1/Not A Name"}, "127.0.0.1:1/Not A Name"),
        ({"network": "wakeline-no-such-network"}, "wakeline-no-such-network"),
        ({"memory": 1024}, "memory"),
        ({"user": "me"}, "sandbox.user"),
        ({"cwd": Path("/")}, "cannot have /"),
        ({"mounts": (Mount(Path("/no/such/source"), Path("/data")),)}, "/no/such/source cannot be mounted"),
    ],
)
def test_a_container_that_cannot_start_says_why(rig, settings, cause):
    if "memory" in settings:
        needs_limit(rig, "memory")
    result = rig.run("touch started", **settings)
    assert (result.status, result.exit_code) == ("failed", None)
    assert cause in result.cause
    assert not (rig.cwd / "started").exists()


def test_mounts_are_read_only_unless_asked_and_may_be_files(rig, tmp_path):
    data, script = tmp_path / "data", tmp_path / "it's: a, script"
    data.mkdir()
    script.write_text("#!/bin/sh\necho new >/out/file; touch /in/file; touch inner/file; echo ran")
    script.chmod(0o700)
    mounts = (
        Mount(data, Path("/in")),
        Mount(data, Path("/out"), read_only=False),
        Mount(data, rig.cwd / "inner"),
        Mount(script, script),
    )
    result = rig.run([str(script)], mounts=mounts)
    assert (result.text, result.stderr.count(b"Read-only file system")) == ("ran", 2)
    assert (data / "file").read_text() == "new\n"
    assert (rig.cwd / "inner").stat().st_uid == os.geteuid()


def test_a_folder_or_file_that_was_replaced_is_noticed(rig, tmp_path):
    note = tmp_path / "note"
    settings = {"mounts": (Mount(note, Path("/note")),)}
    for text in ("first", "second"):
        (tmp_path / "draft").write_text(text)
        (tmp_path / "draft").replace(note)
        assert rig.run("cat /note", **settings).text == text
    rig.cwd.rmdir()
    rig.cwd.mkdir()
    (rig.cwd / "new").touch()
    assert rig.run("ls", **settings).text == "new"


@pytest.mark.parametrize(
    "target",
    ["/tmp", "/tmp/mine", "/home", "/home/job", "/home/job/.config/deep", "/dev/shm/mine", "/root/a/b"],
)
def test_a_folder_mounted_in_scratch_space_or_under_root_is_usable_and_never_wiped(rig, target):
    (rig.cwd / "old").touch()
    settings = {"cwd": rig.cwd, "mounts": (Mount(rig.cwd, Path(target), read_only=False),)}
    first = rig.run(f"touch {target}/new ~/scratch; mv ~/.config ~/moved; echo $HOSTNAME", **settings).text
    assert rig.run("[ ! -e ~/scratch ] && echo $HOSTNAME", **settings).text == first
    assert {"old", "new"} <= {path.name for path in rig.cwd.iterdir()}


def test_a_mount_that_a_link_in_the_image_leads_into_scratch_space_is_never_wiped(rig):
    with images.built("ln -s /dev/shm /link") as tag:
        settings = {"image": tag, "mounts": (Mount(rig.cwd, Path("/link"), read_only=False),)}
        (rig.cwd / "old").touch()
        assert [rig.run("ls", **settings).text for _ in range(2)] == ["old", "old"]
        rig.sandbox.close()


def test_hidden_paths_are_empty_but_what_is_mounted_from_inside_them_shows(rig):
    home = rig.cwd / "deep" / "er" / ".wakeline"
    (home / "scripts").mkdir(parents=True)
    for path in (home / ".env", home / "scripts" / "job.sh", rig.cwd / "key", rig.cwd / "open"):
        path.write_text(path.name)
    settings = {
        "hidden": (home, home / ".env", rig.cwd / "key", rig.cwd / "absent"),
        "mounts": (
            Mount(home / "scripts" / "job.sh", home / "scripts" / "job.sh"),
            Mount(rig.cwd, Path("/again")),
        ),
    }
    assert sorted(rig.run("grep -rh . . /again", **settings).text.split()) == ["job.sh", "open", "open"]
    assert rig.run("mv deep moved || mv deep/er deep/moved || echo x >key", **settings).status == "failed"
    assert not (rig.cwd / "absent").exists()
    assert rig.run("cat job.sh", cwd=home / "scripts", hidden=(home,)).text == "job.sh"
    result = rig.run("cat .env", cwd=home, hidden=(home,))
    assert (result.status, result.stdout) == ("failed", b"")
    assert "hidden from containers" in result.cause


def test_a_hidden_path_that_appears_or_is_replaced_is_hidden_from_the_next_run(rig):
    key = rig.cwd / "key"
    assert rig.run("ls", hidden=(key,)).text == ""
    for _ in range(2):
        key.unlink(missing_ok=True)
        key.write_text("secret")
        assert rig.run("cat key", hidden=(key,)).text == ""


@pytest.mark.skipif(sys.platform != "linux", reason="a socket does not pass into a virtual machine")
def test_a_hidden_socket_is_no_socket(rig):
    with tempfile.TemporaryDirectory() as folder, socket.socket(socket.AF_UNIX) as server:
        server.bind(f"{folder}/socket")
        assert rig.run("test -S socket", cwd=Path(folder)).exit_code == 0
        assert rig.run("test -S socket", cwd=Path(folder), hidden=(Path(folder, "socket"),)).exit_code == 1


@as_root
def test_a_root_worker_runs_as_the_owner_of_the_folder(rig, tmp_path):
    os.chown(rig.cwd, 4242, 4343)
    (tmp_path / "roots").write_text("read")
    (tmp_path / "roots").chmod(0o600)
    result = rig.run("id -u; cat /roots | tee new", mounts=(Mount(tmp_path / "roots", Path("/roots")),))
    assert result.text.split() == ["4242", "read"]
    assert ((rig.cwd / "new").stat().st_uid, (rig.cwd / "new").stat().st_gid) == (4242, 4343)


@as_root
def test_roots_folder_is_lent_without_a_change_or_a_mount_left(rig):
    assert rig.run("mkdir new; id -u").text == str(STAND_IN)
    for folder in (rig.cwd, rig.cwd / "new"):
        assert (folder.stat().st_uid, folder.stat().st_gid) == (0, 0)
    assert rig.cwd.stat().st_mode & 0o7777 == 0o700
    assert rig.worker not in Path("/proc/mounts").read_text()
    assert list(idmap.STAGE.glob(f"{rig.worker}*")) == []


@as_root
def test_a_folder_that_cannot_be_lent_fails_with_the_fix(rig):
    if subprocess.run(["mount", "-t", "ramfs", "-o", "mode=700", "none", rig.cwd]).returncode:
        pytest.skip("cannot mount a file system that has no id mapping")
    try:
        assert rig.run("echo needs no folder").cause is None
        result = rig.run("touch new")
        assert result.status == "failed"
        assert f"no write access to {rig.cwd}" in result.cause
        assert "sandbox.user" in result.cause
        assert rig.run("touch new", user="0:0").status == "succeeded"
    finally:
        subprocess.run(["umount", "--lazy", rig.cwd], check=True)


def test_an_image_keeps_its_variables_but_not_its_entrypoint_and_a_rebuild_is_picked_up(rig):
    name = images.new_name()
    with images.built("true", 'ENTRYPOINT ["false"]', "ENV EDITION=2") as rebuilt:
        try:
            images.tag(TEST_IMAGE, name)
            assert rig.run("echo $EDITION", image=name).text == ""
            images.tag(rebuilt, name)
            wait_until(lambda: rig.run("echo $EDITION", image=name).text == "2")
        finally:
            rig.sandbox.close()
            images.remove(name)


def test_an_images_volume_carries_nothing_to_the_next_run(rig):
    with images.built("true", "VOLUME /var/tmp") as tag:
        for _ in range(2):
            assert rig.run("ls /var/tmp; touch /var/tmp/left", image=tag).text == ""
        rig.sandbox.close()


def test_without_a_shell_a_command_finds_its_runs_files(rig, no_shell, tmp_path_factory):
    folder = tmp_path_factory.mktemp("run")
    (folder / "payload").write_text("given")
    result = rig.run(["cat", "/wakeline-attachments/payload"], image=no_shell, attachments=folder)
    assert (result.stdout, (folder / "payload").exists()) == (b"given", True)


def test_without_a_shell_a_command_runs_and_its_faults_are_named(rig, no_shell):
    script = "import os, sys; print(sys.argv[1:], os.environ['A'], os.getcwd()); sys.exit('bad')"
    result = rig.run(["python3", "-c", script, "a b"], image=no_shell, env={"A": "x"})
    assert (result.exit_code, result.stdout.decode(), result.stderr) == (
        1,
        f"['a b'] x {rig.cwd}\n",
        b"bad\n",
    )
    assert "no such program" in rig.run(["nope"], image=no_shell).cause
    assert "not executable" in rig.run(["/etc/passwd"], image=no_shell).cause
    assert rig.run(rig.nap.split(), image=no_shell, timeout=0.1).status == "timed_out"
    assert rig.nappers() == []


def test_without_a_shell_running_out_of_memory_is_named(rig, no_shell):
    needs_limit(rig, "memory")
    assert "out of memory" in rig.run(HOG, image=no_shell, memory=2**26).cause


@pytest.mark.parametrize(("fault", "timeout"), [(signal.SIGKILL, 600), (signal.SIGSTOP, 2)])
def test_without_a_shell_a_command_ends_though_its_worker_is_dead_or_frozen(rig, no_shell, fault, timeout):
    _, worker = rig.start_worker(rig.nap.split(), image=no_shell, timeout=timeout)
    wait_until(rig.nappers)
    worker.send_signal(fault)
    wait_until(lambda: not rig.nappers())


def test_without_a_shell_a_command_ends_though_its_worker_freezes_as_it_starts(rig, no_shell, monkeypatch):
    start = ContainerLifecycle.start

    def start_and_freeze(*arguments):
        container = start(*arguments)
        wait_until(rig.nappers)
        wait_until(lambda: not rig.nappers())
        return container

    monkeypatch.setattr(ContainerLifecycle, "start", start_and_freeze)
    assert rig.run(rig.nap.split(), image=no_shell, timeout=2).exit_code == 137


def test_the_loop_also_works_where_sh_is_bash(rig):
    text = os.fsdecode(bytes(range(1, 256)))
    with images.built("ln -sf bash /bin/sh") as tag:
        first = rig.run(f"{rig.nap} & touch ~/left; echo $HOSTNAME", image=tag).text
        assert rig.nappers() == []
        given = rig.run(["printenv", "A", "UID"], image=tag, env={"A": text, "UID": "7"})
        assert given.stdout == os.fsencode(f"{text}\n7\n")
        assert "no such program" in rig.run(["nope"], image=tag).cause
        assert rig.run("ls -A ~; echo $HOSTNAME", image=tag).text == first
        assert rig.run(rig.nap, image=tag, timeout=0.1).status == "timed_out"
        rig.sandbox.close()
