from types import SimpleNamespace

import pytest

from gateway_bridge.platform import Rate, TryLater
from gateway_bridge.sending import throttle
from gateway_bridge.sending.throttle import Throttle
from wakeline.model.targets import Target


@pytest.fixture
def clock(monkeypatch):
    fake = SimpleNamespace(now=0.0, monotonic=lambda: fake.now)
    fake.sleep = lambda seconds: setattr(fake, "now", fake.now + seconds)
    monkeypatch.setattr(throttle, "time", fake)
    return fake


def test_many_chats_share_the_bots_rate(clock):
    limiter, times = Throttle(bot=[Rate(30, 1)]), []
    for chat in range(100):
        limiter.admit(Target("x", str(chat)))
        times.append(clock.now)
    assert all(later - earlier >= 1 for earlier, later in zip(times, times[30:], strict=False))
    assert clock.now < 4


def test_the_topics_of_a_group_share_its_rate_and_a_long_wait_goes_back_to_the_outbox(clock):
    limiter, rates = Throttle(bot=[]), [Rate(20, 60)]
    for topic in range(20):
        limiter.admit(Target("x", "group", str(topic)), rates)
    limiter.admit(Target("x", "other"), rates)
    with pytest.raises(TryLater) as caught:
        limiter.admit(Target("x", "group", "0"), rates)
    assert (clock.now, round(caught.value.after), caught.value.unsure) == (0, 60, False)


def test_a_target_on_its_own_is_left_to_the_outbox(clock):
    limiter = Throttle(bot=[Rate(2, 1)])
    for _ in range(10):
        limiter.admit(Target("x", "chat"), [Rate(1, 60)])
    assert clock.now == 0
