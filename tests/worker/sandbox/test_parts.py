"""The parts of the container runtime that need no engine."""

import itertools
from pathlib import Path
from threading import Event, Semaphore

import pytest
from hypothesis import given, seed
from hypothesis import strategies as st

from tests.support.sandbox import wait_until
from worker.sandbox.background import in_background
from worker.sandbox.container.layout import lay_out
from worker.sandbox.container.pool import MAX_IDLE, WarmPool, _PlanContainers, _Waiter
from worker.sandbox.container.reports import ReportFilter, new_report_prefix
from worker.sandbox.container.user import STAND_IN, User, choose_user

PREFIX = b"\x1e0123456789abcdef01234567"
OUTPUT = st.lists(
    st.binary(max_size=9) | st.sampled_from([b"\n", PREFIX[:1], PREFIX[:9], PREFIX[:-1] + b"x"])
).map(b"".join)


@seed(1)
@given(OUTPUT, OUTPUT, st.integers(1, 60))
def test_reports_are_taken_out_of_output_however_it_is_cut(before, after, size):
    stream = before + PREFIX + b" stopping\n" + after + PREFIX + b" exit 3 0 0\n"
    report_filter = ReportFilter(PREFIX)
    pieces = [report_filter.feed(stream[start : start + size]) for start in range(0, len(stream), size)]
    assert b"".join(pieces) == before + after
    assert report_filter.reports == {"stopping": [], "exit": ["3", "0", "0"]}


def test_only_a_possible_start_of_a_report_is_held_back():
    report_filter = ReportFilter(new_report_prefix())
    assert report_filter.feed(b"50%\x1ez") == b"50%\x1ez"
    assert (report_filter.feed(b"end\x1e"), report_filter.flush()) == (b"end", b"\x1e")


@pytest.mark.parametrize(
    ("setting", "worker", "owner", "rootless", "expected"),
    [
        (None, User(1000, 100), User(0, 0), False, User(1000, 100)),
        (None, User(1000, 100), User(1000, 100), True, User(0, 0)),
        (None, User(0, 0), User(0, 0), False, User(STAND_IN, STAND_IN, True)),
        (None, User(0, 0), User(4242, 43), False, User(4242, 43, True)),
        (None, User(0, 0), User(424242, 0), False, User(424242, STAND_IN, True)),
        ("7:8", User(0, 0), User(0, 0), True, User(7, 8)),
        ("7", User(1000, 100), User(0, 0), False, User(7, 7)),
    ],
)
def test_the_user(setting, worker, owner, rootless, expected):
    assert choose_user(setting, worker=worker, folder_owner=owner, rootless=rootless) == expected


def test_tmp_as_the_folder_is_not_scratch():
    layout = lay_out(Path("/tmp"), (), ())
    assert Path("/tmp") not in layout.scratch
    assert layout.home in layout.scratch


def test_scratch_is_wiped_only_if_its_mounts_are_as_planned():
    layout = lay_out(Path("/usr"), (), ())
    planned = [Path("/"), Path("/dev"), Path("/proc"), Path("/usr"), *layout.scratch]
    assert layout.is_safe_to_wipe(planned)
    for stray in ("/tmp", "/tmp/x", "/home"):
        assert not layout.is_safe_to_wipe([*planned, Path(stray)])
    assert not layout.is_safe_to_wipe(planned[:-1])


class Numbers:
    """A pool of numbers, whose starts can be held."""

    def __init__(self, permits=1000):
        self.permits = Semaphore(permits)
        self.started, self.discarded = [], []
        self.pool = WarmPool(self._start, self.discarded.append)
        self._numbers = itertools.count(1)

    def _start(self, key):
        self.started.append(number := next(self._numbers))
        self.permits.acquire()
        if key == "broken":
            raise LookupError
        return number

    def take(self, key, cancel=None):
        return self.pool.take(key, cancel or Event())


def test_idle_containers_are_bounded_and_dropped_oldest_first():
    numbers = Numbers()
    for key in range(MAX_IDLE + 2):
        numbers.pool.give_back(key, numbers.take(key), reusable=True)
    numbers.pool.drop_idle()
    assert numbers.discarded == [1, 2]
    busy = numbers.take(5)
    numbers.pool.drop_idle(0)
    assert sorted([*numbers.discarded, busy]) == numbers.started


def test_a_burst_starts_one_container_first_and_then_as_many_as_are_held():
    numbers = Numbers(permits=0)
    takes = [in_background(lambda: numbers.take("key")) for _ in range(20)]
    cancel = Event()
    leaver = in_background(lambda: numbers.take("key", cancel))
    wait_until(lambda: numbers.started)
    cancel.set()
    assert leaver.result() is None
    assert numbers.started == [1]
    numbers.permits.release(1000)
    assert len({take.result(30) for take in takes}) == 20
    assert len(numbers.started) == 20


def test_a_waiter_takes_a_container_that_comes_free_before_the_new_one_is_up():
    numbers = Numbers(permits=1)
    first = numbers.take("key")
    second = in_background(lambda: numbers.take("key"))
    wait_until(lambda: numbers.started == [1, 2])
    numbers.pool.give_back("key", first, reusable=True)
    assert second.result(30) == first
    numbers.permits.release()
    numbers.pool.close()
    assert numbers.discarded == [2]


@pytest.mark.parametrize(("runs", "containers"), [(1, 1), (2, 1), (3, 2), (200, 3)])
def test_expected_runs_find_their_containers_started(runs, containers, monkeypatch):
    monkeypatch.setattr("worker.sandbox.container.pool._FEW_CONTAINERS", 3)
    numbers = Numbers()
    for _ in range(2):
        numbers.pool.expect("key", runs)
    numbers.pool.close()
    assert len(numbers.started) == len(numbers.discarded) == containers


def test_an_expected_run_pushes_out_no_idle_container():
    numbers = Numbers()
    for key in range(MAX_IDLE):
        numbers.pool.give_back(key, numbers.take(key), reusable=True)
    numbers.pool.expect("key", 1)
    numbers.pool.close()
    assert len(numbers.started) == MAX_IDLE


@pytest.mark.parametrize(("cores", "grows"), [(2, False), (3, True)])
def test_a_queue_that_moves_gets_no_more_containers_than_cores(cores, grows, monkeypatch):
    monkeypatch.setattr("worker.sandbox.container.pool._FEW_CONTAINERS", cores)
    containers = _PlanContainers(busy=dict.fromkeys(range(2), 0), moved_at=100)
    containers.waiters.extend(_Waiter(100) for _ in range(20))
    assert containers.should_grow(100) == grows


def test_a_failed_start_reaches_every_waiter():
    numbers = Numbers()
    takes = [in_background(lambda: numbers.take("broken")) for _ in range(5)]
    assert all(isinstance(take.exception(30), LookupError) for take in takes)


@pytest.mark.parametrize(
    ("start", "stalled", "waited", "grows"),
    [
        (0.1, 0.06, 0.5, True),
        (2, 0.3, 3, False),  # on a busy machine, another start would only slow the runs further
        (2, 0.5, 3, True),
        (2, 0, 9, True),
        (60, 1.1, 3, True),
    ],
)
def test_the_pool_is_as_patient_as_a_start_is_slow(start, stalled, waited, grows):
    containers = _PlanContainers(busy=dict.fromkeys(range(4), 0))
    containers.waiters.append(_Waiter(100 - waited))
    containers.note_start(100 - stalled - start, 100 - stalled)
    assert containers.should_grow(100) == grows
