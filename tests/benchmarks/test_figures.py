"""The arithmetic behind docs/performance.md."""

import pytest

from benchmarks.figures import Comparison, Series, percentile


@pytest.mark.parametrize(
    ("goal", "target", "ours", "rival", "ratio", "holds"),
    [
        ("times less", 5, [1, 20, 900], "small", 5, True),
        ("times less", 5, [25], "small", 4, False),
        ("times as much at most", 1.5, [150], "small", 1.5, True),
        ("times as much at most", 1.5, [160], "small", 1.6, False),
        ("times the rate", 0.5, [200], "large", 0.5, True),
        ("times the rate", 0.5, [100], "large", 0.25, False),
    ],
)
def test_medians_are_compared_with_the_better_peer(goal, target, ours, rival, ratio, holds):
    peers = {"small": [90, 100, 5000], "large": [400]}
    compared = Comparison(work="", unit="ms", ours=ours, peers=peers, goal=goal, target=target)
    assert (compared.rival, compared.ratio, compared.holds) == (rival, ratio, holds)


def test_a_percentile_is_one_of_the_samples():
    assert percentile(range(1000, 0, -1), 99) == 990


def test_strokes_are_level_and_a_climb_is_not():
    assert Series(name="", unit="MB", samples=[1, 9, 2, 8, 3, 10], slack=1).level
    assert not Series(name="", unit="MB", samples=[1, 2, 3, 4, 5, 6], slack=1).level
