"""Plans faults from a seed and stages them. The seed fixes the plan, and not what each fault interrupts."""

import math
import os
import random
import time
from concurrent.futures import ThreadPoolExecutor
from threading import Event

from tests.faults import faults as f
from tests.faults.cluster import BEATS, BRIDGES, SKEWED, WORKERS
from tests.gateway_bridge.platforms.conformance import Fault as Failure

SEED = int(os.environ.get("TEST_FAULT_SEED", "1"))
# Lanes run side by side, and the faults of one lane follow one another. A step is (fault, hosts, argument).
# A worker that is back at once finds its own dead predecessor; one that stays away leaves that to the lease.
SHORT = [
    [(f.kill, WORKERS[:1], 0), (f.freeze, WORKERS[:1], None)],
    [(f.cut_off_agent, WORKERS[1:2], None), (f.kill, WORKERS[1:2], 2)],
    [(f.skew, [SKEWED], 3600)],
    [(f.kill, BEATS, 1), (f.freeze, BEATS, None)],
    [(f.kill, BRIDGES, 1), (f.freeze, BRIDGES, None)],
    [(f.kill_redis, [None], 1), (f.restart_redis, [None], 0)],
    [(f.drop, [None], None), (f.duplicate, [None], 3)] * 2,
    [(f.fail_chat, [None], 503), (f.fail_chat, [None], None)],
    [(f.fail_reply, [None], Failure.LOST_ANSWER)],
]
# Here each step starts with how often it is taken.
_LONG = [
    [
        (12, f.kill, WORKERS, 0),
        (16, f.kill, WORKERS, 15),
        (12, f.freeze, WORKERS, None),
        (12, f.cut_off, WORKERS, None),
    ],
    [(3, f.skew, [SKEWED], offset) for offset in (3600, -3600, 30, -30, 86400, -86400)],
    [(24, f.kill, BEATS, 3), (9, f.freeze, BEATS, None), (5, f.kill_both_beats, [None], 3)],
    [(28, f.kill, BRIDGES, 3), (12, f.freeze, BRIDGES, None)],
    [(3, fault, [None], seconds) for fault in (f.kill_redis, f.restart_redis) for seconds in (0, 2, 6)],
    [(52, f.drop, [None], None), (52, f.duplicate, [None], 3)],
    [(9, f.fail_chat, [None], answer) for answer in (500, 503, (429, {"Retry-After": "1"}), None)],
    [(6, f.fail_reply, [None], failure) for failure in (Failure.SERVER_ERROR, Failure.LOST_ANSWER)],
]


def long_lanes(share):
    """The lanes of the long form, or a share of them in which every step is still taken at least once."""
    return [[tuple(step) for times, *step in lane for _ in range(math.ceil(times * share))] for lane in _LONG]


def plan(lanes, seconds, seed):
    """Each lane as (earliest second, fault, host, argument), shuffled and spread over the time."""
    chance = random.Random(seed)
    return [
        [
            ((place + chance.random() / 2) * seconds / len(lane), fault, chance.choice(hosts), argument)
            for place, (fault, hosts, argument) in enumerate(chance.sample(lane, len(lane)))
        ]
        for lane in lanes
    ]


def stage(cluster, lanes, staged):
    """Adds each fault to `staged` once it is mended."""
    began, abandoned = time.monotonic(), Event()

    def follow(lane):
        for second, inject, host, argument in lane:
            if abandoned.wait(max(0, began + second - time.monotonic())):
                return
            try:
                fault = inject(cluster, host, argument)
            except BaseException:
                abandoned.set()
                raise
            fault.end = time.time()
            staged.append(fault)

    with ThreadPoolExecutor(len(lanes)) as threads:
        try:
            list(threads.map(follow, lanes))
        finally:
            abandoned.set()
