"""Commands inside a container that is not Wakeline's, on the real engine."""

import signal
from contextlib import closing
from threading import Event

import pytest

from tests.support import images
from tests.support.neighbours import Neighbours
from tests.support.postgres import start_postgres
from tests.support.sandbox import Rig
from tests.support.waiting import until
from wakeline.store.outage_names import container_outage
from worker.sandbox.command import ExecTarget
from worker.sandbox.engine import Engine
from worker.sandbox.podman import PodmanClient


@pytest.fixture(scope="module")
def neighbours():
    with Neighbours() as made:
        yield made


@pytest.fixture(scope="module")
def app(neighbours):
    return neighbours.start("--env=OWN=its own", "--workdir=/srv", labels=neighbours.service_labels("app"))


@pytest.fixture
def box(tmp_path):
    made = Rig("container", tmp_path)
    yield made
    made.close()


def test_a_command_gets_the_containers_folder_and_variables_and_its_own(box, neighbours, app):
    script = 'pwd; echo "$OWN, $GIVEN"; cat; echo bad >&2; exit 3'
    result = box.run(script, exec_target=ExecTarget(f"{neighbours.prefix}/app"), env={"GIVEN": "a 'b'\nc"})
    assert (result.exit_code, result.stdout, result.stderr) == (3, b"/srv\nits own, a 'b'\nc\n", b"bad\n")
    until(lambda: neighbours.commands_in(app) == ["sleep 3600"])


def test_a_command_has_the_user_and_folder_that_it_names(box, app):
    assert box.run("id -un; pwd", exec_target=ExecTarget(app, "daemon", "/var")).text == "daemon\n/var"


@pytest.mark.parametrize(
    ("argv", "user", "folder", "cause"),
    [
        (["true"], "nobody-here", None, "has no user nobody-here"),
        (["true"], None, "/nowhere", "/nowhere cannot be entered"),
        (["pg_dump"], None, None, "no such program in the container"),
    ],
)
def test_a_command_that_cannot_start_names_the_cause(box, app, argv, user, folder, cause):
    result = box.run(argv, exec_target=ExecTarget(app, user, folder))
    assert (result.status, result.exit_code, result.outage) == ("failed", None, None)
    assert cause in result.cause


def test_a_cancel_ends_every_process_of_the_command_and_no_other(box, neighbours, app):
    cancel, nap = Event(), box.nap
    script = f"(setsid {nap} &); (env -i {nap} &); su daemon -s /bin/sh -c '{nap}' & {nap}"
    running = box.start(script, exec_target=ExecTarget(app), cancel=cancel)
    until(lambda: neighbours.commands_in(app).count(nap) == 4)
    cancel.set()
    assert (running.result().status, running.result().cause) == ("cancelled", None)
    until(lambda: neighbours.commands_in(app) == ["sleep 3600"])


def test_a_timeout_kills_a_command_that_ignores_term(box, neighbours, app):
    result = box.run(f"trap '' TERM; {box.nap}", exec_target=ExecTarget(app), timeout=0.5)
    assert (result.status, result.cause) == ("timed_out", None)
    assert box.nap not in neighbours.commands_in(app)


def test_the_death_of_its_worker_ends_the_command(box, neighbours, app):
    name, worker = box.start_worker(f"trap '' TERM; {box.nap}", exec_target=ExecTarget(app))
    until(lambda: box.nap in neighbours.commands_in(app))
    assert not box.sandbox.sweep(name)
    worker.kill()
    until(lambda: box.sandbox.sweep(name))
    assert box.nap not in neighbours.commands_in(app)


@pytest.mark.slow
def test_the_death_of_its_worker_removes_the_copied_files(box, neighbours, app, tmp_path):
    path = tmp_path / "it's\n$(a) payload"
    path.write_text("data")
    target = ExecTarget(app, files={"GIVEN": path})
    name, worker = box.start_worker(f'grep -q data "$GIVEN" && {box.nap}', exec_target=target)
    until(lambda: box.nap in neighbours.commands_in(app))
    worker.kill()
    until(lambda: box.sandbox.sweep(name))
    assert neighbours.docker("exec", app, "find", "/tmp", "-name", "wakeline-*") == ""


@pytest.mark.slow
def test_the_timeout_holds_while_the_worker_is_frozen(box, neighbours, app):
    _, worker = box.start_worker(box.nap, exec_target=ExecTarget(app), timeout=5)
    until(lambda: box.nap in neighbours.commands_in(app))
    worker.send_signal(signal.SIGSTOP)
    until(lambda: box.nap not in neighbours.commands_in(app))
    worker.send_signal(signal.SIGCONT)
    assert worker.stdout.readline() == "timed_out\n"


def test_the_start_of_an_id_is_no_name(box, neighbours, app):
    start = neighbours.docker("inspect", "--format={{.Id}}", app)[:12]
    assert f"There is no container {start}" in box.run("true", exec_target=ExecTarget(start)).cause


def test_a_stopped_container_is_an_outage_for_a_run_that_can_wait_in_the_queue(box, neighbours):
    name = neighbours.start(command=["true"])
    neighbours.docker("wait", name)
    result = box.run("true", exec_target=ExecTarget(name), can_requeue=True)
    assert result.outage == container_outage(name)
    assert not box.sandbox.has_ended(result.outage)


def make_healthy(neighbours, name):
    neighbours.docker("exec", name, "touch", "/dev/shm/up")
    with closing(Engine()) as engine, engine.api() as api:
        if isinstance(api, PodmanClient):  # it leaves health checks to systemd, which the tests' Podman lacks
            api._call("GET", f"containers/{name}/healthcheck")


@pytest.mark.slow
def test_a_restart_fails_the_running_command_and_the_next_waits_until_it_is_healthy(box, neighbours):
    health = ("--health-cmd=test -e /dev/shm/up", "--health-interval=300ms", "--health-start-period=1h")
    name = neighbours.start(*health)
    make_healthy(neighbours, name)
    first = box.start(box.nap, exec_target=ExecTarget(name))
    until(lambda: box.nap in neighbours.commands_in(name))
    neighbours.docker("restart", "-t", "0", name)
    assert "stopped under the command" in first.result().cause
    second = box.start("ls /dev/shm", exec_target=ExecTarget(name))
    make_healthy(neighbours, name)
    assert second.result().text == "up"
    assert box.sandbox.has_ended(container_outage(name))


@pytest.mark.slow
def test_a_container_without_a_shell_is_refused_with_that_cause(box, neighbours):
    name = neighbours.start()
    neighbours.docker("exec", name, "rm", "/bin/sh")
    result = box.run(["touch", "/ran"], exec_target=ExecTarget(name))
    assert "has no shell" in result.cause and "cannot kill" in result.cause and not result.outage
    assert "ran" not in neighbours.docker("exec", name, "ls", "/").split()


@pytest.mark.slow
def test_an_image_without_bash_says_which_shell_to_set(box, neighbours):
    with images.built("rm /bin/bash") as image:
        name = neighbours.start(image=image)
        for result in (box.run("true", image=image), box.run("true", exec_target=ExecTarget(name))):
            assert "`shell: /bin/sh`" in result.cause
        assert box.run(["/bin/sh", "-c", "echo ok"], exec_target=ExecTarget(name)).text == "ok"
        neighbours.docker("rm", "--force", name)


@pytest.mark.slow
@pytest.mark.timeout(900)
def test_postgres_is_dumped_and_does_not_take_a_stopped_command_for_a_crash(box, neighbours):
    name = start_postgres(neighbours)
    target = ExecTarget(name, "postgres")
    assert "kept safe" in box.run("pg_dump postgres", exec_target=target).text
    for shell in ("/bin/bash", "/bin/sh"):
        cancel = Event()
        script = f"{box.nap} | gzip > /tmp/dump; echo went on"
        running = box.start([shell, "-c", script], exec_target=target, cancel=cancel)
        until(lambda: box.nap in neighbours.commands_in(name))
        cancel.set()
        assert (running.result().status, running.result().stdout) == ("cancelled", b"")
    assert "kept safe" in box.run("pg_dump postgres", exec_target=target).text
    assert "terminated by signal" not in neighbours.log(name)
