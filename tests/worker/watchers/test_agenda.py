import math

import pytest

from worker.watchers.agenda import Agenda


@pytest.fixture
def agenda():
    made = Agenda()
    for at, item in [(3, "late"), (1, "a"), (2, "c"), (1, "b")]:
        made.add(at, item)
    return made


def test_what_is_due_comes_in_order_and_again_at_its_next_time(agenda):
    assert agenda.advance(2, {"a": 5, "b": 4, "c": 5}.get) == ["a", "b", "c"]
    assert agenda.next_at == 3
    assert agenda.advance(5, lambda _: 9) == ["late", "b", "a", "c"]


def test_a_failure_drops_nothing(agenda):
    with pytest.raises(KeyError):
        agenda.advance(3, {"a": 5, "b": 5}.__getitem__)
    assert agenda.advance(5, lambda _: 9) == ["c", "late", "a", "b"]


def test_what_is_removed_wakes_nobody(agenda):
    agenda.remove({"a", "b"})
    assert agenda.next_at == 2
    agenda.remove({"c", "late"})
    assert agenda.next_at == math.inf
