"""What both runtimes promise."""

import os
import signal
from collections import Counter
from contextlib import closing
from threading import Event

import pytest

from tests.support.engine import require_engine
from tests.support.sandbox import Rig, wait_until

AWKWARD = [
    "",
    " two  words ",
    "it's",
    '"',
    "a\nb\n",
    "\\n\\",
    "$HOME `id` $(id)",
    "*",
    "-n",
    "é 中 🙂",
    "\r\t",
]
EVERY_BYTE = os.fsdecode(bytes(range(1, 256)))
# Leaves the command's session and process group, and has no parent left to be traced by.
ESCAPE = """python3 -c 'import os, sys
if os.fork(): os._exit(0)
os.setsid()
if os.fork(): os._exit(0)
os.execvp("sleep", sys.argv[1:])' """
UNTIL_GO = "until [ -e go ]; do sleep 0.02; done"


@pytest.fixture(scope="module", params=["host", "container"])
def shared(request, tmp_path_factory):
    if request.param == "container":
        require_engine()
    with closing(Rig(request.param, tmp_path_factory.mktemp("sandbox"))) as rig:
        yield rig


@pytest.fixture
def rig(shared):
    """One warm container serves test after test, as it serves job after job."""
    for path in shared.cwd.iterdir():
        path.unlink()
    return shared


def needs_orphans_traced(rig):
    if rig.runtime == "host" and os.uname().sysname != "Linux":
        pytest.skip("only Linux lets a process adopt orphans")


@pytest.mark.parametrize("code", [0, 1, 126, 127, 137, 255])
def test_exit_code_and_both_streams(rig, code):
    result = rig.run(f"printf out; printf err >&2; exit {code}")
    assert (result.exit_code, result.stdout, result.stderr, result.cause) == (code, b"out", b"err", None)
    assert result.status == ("failed" if code else "succeeded")


@pytest.mark.parametrize("name", ["TERM", "INT", "KILL"])
def test_a_command_that_signals_its_own_group_ends_only_itself(rig, name):
    result = rig.run(f"kill -{name} 0; sleep 30")
    assert (result.status, result.exit_code, result.stderr) == (
        "failed",
        128 + signal.Signals[f"SIG{name}"],
        b"",
    )
    assert rig.run("echo next").text == "next"


def test_binary_output_is_exact(rig):
    data = os.urandom(3_000_000) + b"\x1e"
    (rig.cwd / "data").write_bytes(data)
    result = rig.run("cat data & cat data >&2; wait")
    assert result.stdout == data
    assert result.stderr == data


def test_output_comes_while_the_command_runs(rig):
    command = rig.command(f"printf partial; {UNTIL_GO}", timeout=20)
    outcome = rig.sandbox.run(rig.runtime, command, lambda *_: (rig.cwd / "go").touch(), Event())
    assert outcome.status == "succeeded"


def test_output_that_never_ends_comes_in_small_pieces_until_the_timeout(rig):
    sizes = Counter()
    command = rig.command(["yes"], timeout=1)
    outcome = rig.sandbox.run(rig.runtime, command, lambda _, data: sizes.update([len(data)]), Event())
    assert outcome.status == "timed_out"
    assert 0 < max(sizes) <= 2**17


def test_output_through_a_filter_is_not_cut_off_at_exit(rig):
    assert rig.run("exec > >(cat); echo last").text == "last"


def test_non_blocking_output_does_not_pass_to_the_next_run(rig):
    assert (
        rig.run(["python3", "-c", "import os; os.set_blocking(1, False); os.set_blocking(2, False)"]).text
        == ""
    )
    assert (
        rig.run(["python3", "-c", "import os; print(os.get_blocking(1), os.get_blocking(2))"]).text
        == "True True"
    )


def test_arguments_arrive_intact(rig):
    arguments = [*AWKWARD, EVERY_BYTE, "x" * 100_000]
    result = rig.run(["printf", "%s\\0", *arguments])
    assert result.stdout.split(b"\0")[:-1] == [os.fsencode(argument) for argument in arguments]


def test_variables_arrive_intact_and_do_not_stay(rig, monkeypatch):
    monkeypatch.setenv("WORKERS_SECRET", "x")

    def seen(env):
        entries = rig.run(["/usr/bin/env", "-0"], env=env).stdout.split(b"\0")[:-1]
        return dict(os.fsdecode(entry).split("=", 1) for entry in entries)

    given = {f"V{number}": value for number, value in enumerate([*AWKWARD, EVERY_BYTE])}
    given |= {"my.name": "a\n", "UID": "7", "OPTIND": "x", "IFS": "x", "wl_mark": "x", "PATH": "/nowhere"}
    bare = seen({})
    assert seen(given) == bare | given
    assert seen({}) == bare
    if rig.runtime == "host":
        assert bare == {}
    else:
        assert {"PATH", "HOME", "USER"} <= set(bare)
        assert not {"WORKERS_SECRET", "HOSTNAME", "OLDPWD"} & set(bare)


def test_it_starts_with_empty_stdin_no_other_descriptors_and_default_signals(rig):
    script = "cat; for fd in 3 4 5 6 7 8 9; do [ -e /dev/fd/$fd ] && echo $fd; done; trap -p"
    assert rig.run(script).text == ""


def test_it_works_in_its_folder_and_files_belong_to_the_user(rig):
    (rig.cwd / "private").write_text("mine")
    (rig.cwd / "private").chmod(0o600)
    assert rig.run("pwd -P; cat private >copy").text == str(rig.cwd)
    assert (rig.cwd / "copy").read_text() == "mine"
    assert (rig.cwd / "copy").stat().st_uid == os.geteuid()


def test_a_script_without_a_first_line_goes_to_sh(rig):
    (rig.cwd / "plain").write_text('echo "$1"\n')
    (rig.cwd / "plain").chmod(0o755)
    assert rig.run(["./plain", "hello"]).text == "hello"


@pytest.mark.parametrize(
    ("argv", "settings", "cause"),
    [
        (["no-such-program"], {}, "no such program"),
        (["./no-such-program"], {}, "no such program"),
        (["./no-run-bit"], {}, "chmod +x"),
        (["/usr"], {}, "not executable"),
        (["./windows"], {}, "#! line"),
        (["true", "x" * 3_000_000], {}, "too long"),
        (["true", *["x" * 100_000] * 100], {}, "too long"),
        (["true", "a\0b"], {}, "NUL"),
        (["true"], {"env": {"A": "\ud800"}}, "cannot be encoded"),
        (["true"], {"env": {"A=B": ""}}, "variable's name"),
        ([], {}, "empty"),
    ],
)
def test_a_command_that_cannot_start_says_why(rig, argv, settings, cause):
    (rig.cwd / "no-run-bit").write_text("#!/bin/sh\n")
    (rig.cwd / "windows").write_bytes(b"#!/bin/sh\r\n")
    (rig.cwd / "windows").chmod(0o755)
    result = rig.run(argv, **settings)
    assert (result.status, result.exit_code, result.stdout) == ("failed", None, b"")
    assert cause in result.cause


def test_a_missing_folder_is_named_and_not_created(rig):
    result = rig.run("true", cwd=rig.cwd / "gone")
    assert result.status == "failed"
    assert f"{rig.cwd / 'gone'} does not exist" in result.cause
    assert not (rig.cwd / "gone").exists()


@pytest.mark.parametrize("escapes", [False, True])
def test_a_child_left_behind_neither_holds_up_the_run_nor_survives_it(rig, escapes):
    if escapes:
        needs_orphans_traced(rig)
    run = rig.start(f"({ESCAPE if escapes else ''}{rig.nap}) & {UNTIL_GO}; echo done")
    wait_until(rig.nappers)
    (rig.cwd / "go").touch()
    assert run.result().text == "done"
    assert rig.nappers() == []


def test_a_timeout_stops_the_whole_tree(rig):
    result = rig.run(f"{rig.nap} & echo started; {rig.nap}", timeout=1)
    assert (result.status, result.exit_code, result.stdout) == ("timed_out", None, b"started\n")
    assert rig.nappers() == []


def test_a_very_long_timeout_is_taken(rig):
    assert rig.run("sleep 0.05; echo ok", timeout=1e12).text == "ok"


def test_cancel_lets_the_command_clean_up(rig):
    cancel = Event()
    run = rig.start(f"trap 'echo bye; exit 0' TERM; {rig.nap} & wait", cancel=cancel)
    wait_until(rig.nappers)
    cancel.set()
    assert (run.result().status, run.result().exit_code, run.result().stdout) == ("cancelled", None, b"bye\n")
    assert rig.nappers() == []


def test_cancel_kills_what_ignores_term_or_has_escaped(rig):
    needs_orphans_traced(rig)
    cancel = Event()
    run = rig.start(f"trap '' TERM; {ESCAPE}{rig.nap}; {rig.nap}", cancel=cancel)
    wait_until(lambda: len(rig.nappers()) == 2)
    cancel.set()
    assert run.result().status == "cancelled"
    assert rig.nappers() == []


def test_a_run_cancelled_beforehand_never_starts(rig):
    cancel = Event()
    cancel.set()
    assert rig.run("touch started", cancel=cancel).status == "cancelled"
    assert not (rig.cwd / "started").exists()


def test_a_sink_that_raises_ends_the_command(rig):
    def sink(*_):
        wait_until(rig.nappers)
        raise BrokenPipeError

    with pytest.raises(BrokenPipeError):
        rig.sandbox.run(rig.runtime, rig.command(f"echo x; {rig.nap}"), sink, Event())
    wait_until(lambda: not rig.nappers())


def test_runs_at_once_keep_apart_and_each_starts_once(rig):
    runs = [rig.start(f"echo {number} | tee -a log") for number in range(40)]
    assert [run.result().text for run in runs] == [str(number) for number in range(40)]
    assert sorted(map(int, (rig.cwd / "log").read_text().split())) == list(range(40))


def test_a_short_run_does_not_wait_for_a_long_one(rig):
    long = rig.start(f"touch started; {UNTIL_GO}")
    wait_until((rig.cwd / "started").exists)
    assert rig.run("touch go").status == "succeeded"
    assert long.result().status == "succeeded"


def test_a_command_ends_when_its_worker_is_killed(rig):
    name, worker = rig.start_worker(f"trap '' TERM; kill 0; {rig.nap} & {rig.nap}")
    wait_until(lambda: len(rig.nappers()) == 2)
    worker.kill()
    wait_until(lambda: not rig.nappers())
    wait_until(lambda: rig.sandbox.sweep(name))
    wait_until(lambda: rig.sandbox.sweep(name) and not (rig.state / name).exists())


def test_the_timeout_holds_while_the_worker_is_frozen(rig):
    _, worker = rig.start_worker(f"{rig.nap} & {UNTIL_GO}; yes", timeout=2)
    wait_until(rig.nappers)
    worker.send_signal(signal.SIGSTOP)
    (rig.cwd / "go").touch()  # with nobody reading, its output backs up
    wait_until(lambda: not rig.nappers())
    worker.send_signal(signal.SIGCONT)
    assert worker.stdout.readline() == "timed_out\n"


def test_a_command_that_ended_in_time_is_not_timed_out_by_a_worker_that_wakes_late(rig):
    _, worker = rig.start_worker(f"{rig.nap} & {UNTIL_GO}", timeout=2)
    wait_until(rig.nappers)
    worker.send_signal(signal.SIGSTOP)
    (rig.cwd / "go").touch()
    assert rig.run(rig.nap, timeout=2).status == "timed_out"  # so the first one's time is up too
    worker.send_signal(signal.SIGCONT)
    assert worker.stdout.readline() == "succeeded\n"


def test_a_sweep_ends_the_commands_of_that_worker_only(rig):
    other = rig.start(f"touch started; {UNTIL_GO}")
    name, worker = rig.start_worker(rig.nap)
    wait_until(lambda: rig.nappers() and (rig.cwd / "started").exists())
    worker.send_signal(signal.SIGSTOP)
    wait_until(lambda: rig.sandbox.sweep(name))
    assert rig.nappers() == []
    (rig.cwd / "go").touch()
    assert other.result().status == "succeeded"
