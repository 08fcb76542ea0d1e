"""Results reach a real Matrix room once each and in order, whatever dies on the way."""

from threading import Event

import httpx2
import pytest

from tests.gateway_bridge.platforms.standin import Reply, StandIn
from tests.support.redis_server import RedisServer
from tests.support.synapse import Synapse
from tests.support.waiting import until
from wakeline.store.jobs import new_run_id

RESULTS = 200
# Each names a send by how many results the room has. The server has taken it, or not seen it yet.
KILLS = {20: "taken", 55: "unseen", 90: "taken", 125: "taken", 170: "unseen"}
# With this kill the server dies too, so that only its database knows the send that is then repeated.
RESTART_AT = 90


class Wire(StandIn):
    """Passes requests on to Synapse, and holds a send at each of KILLS until the bridge is dead."""

    def __init__(self, synapse):
        super().__init__(clock=None)
        self.synapse, self.kills = synapse, dict(KILLS)
        self.holding, self.killed = Event(), Event()
        self.taken, self.repeats, self.throttles, self.outages = set(), 0, 0, 0

    def is_send(self, request):
        return "/send/" in request.path

    def answer(self, request):
        count = len(self.taken)
        if not self.is_send(request):
            return self._pass_on(request)
        if self.kills.get(count) == "unseen":
            return self._hold(count)
        reply = self._pass_on(request)
        self.throttles += reply.status == 429
        if reply.status == 200:
            self.repeats += request.path in self.taken
            self.taken.add(request.path)
            if self.kills.get(count) == "taken":
                return self._hold(count)
        return reply

    def _hold(self, count):
        del self.kills[count]
        self.holding.set()
        assert self.killed.wait(60)
        self.killed.clear()

    def _pass_on(self, request):
        headers = {name: value for name, value in request.headers.items() if name.lower() != "host"}
        try:
            answer = self.synapse.client.request(
                request.method, request.path, params=request.query, headers=headers, content=request.raw
            )
        except httpx2.TransportError:
            self.outages += 1
            return Reply(b"Bad Gateway", 502)
        return Reply(answer.content, answer.status_code)


@pytest.mark.slow
def test_200_results_arrive_once_and_in_order_through_five_kills_and_a_restart(wakeline):
    # Slower than the bridge, which is told not to pace itself, so that the server's own 429s are met.
    limit = {"per_second": 5, "burst_count": 10}
    with Synapse(limit) as synapse, RedisServer() as redis, Wire(synapse) as wire:
        room = synapse.room()
        credentials = {**synapse.credentials(), "MATRIX_API_URL": wire.url, "MATRIX_MESSAGES_PER_MINUTE": 0}
        (wakeline.home / ".env").write_text("".join(f"{k}={v}\n" for k, v in credentials.items()))
        wakeline.env["WAKELINE_REDIS_URL"] = redis.url
        wakeline.start("beat")
        wakeline.start("worker", "--concurrency", "1")
        bridge = wakeline.start("bridge")

        command = 'echo >>count; echo "result $(grep -c "" count)"'
        wakeline.create("every 1d", "--command", command, "--deliver", f"matrix:{room}", "--overlap", "allow")
        started = 0

        def feed():
            """One run at a time, so that the results have an order. They go on while the bridge is dead."""
            nonlocal started
            newest = wakeline.store.runs.newest("default", "job", 1)
            if started < RESULTS and all(run.finished for run in newest):
                wakeline.store.runs.start_by_hand("default", "job", new_run_id())
                started += 1

        for count in KILLS:
            until(lambda: feed() or wire.holding.is_set(), 120)
            bridge.kill()
            assert bridge.wait() == -9
            if count == RESTART_AT:
                synapse.kill()
            wire.holding.clear()
            wire.killed.set()
            bridge = wakeline.start("bridge")
            if count == RESTART_AT:
                until(lambda: feed() or wire.outages)
                synapse.start()
        until(lambda: feed() or len(wire.taken) >= RESULTS, 120)
        until(lambda: not wakeline.store.outbox.counts("default").waiting)

        bodies = [event["content"]["body"] for event in synapse.messages(room)]
        assert bodies == [f"result {number}" for number in range(1, RESULTS + 1)]
        deliveries = [(d.status, d.possible_duplicate) for run in wakeline.runs() for d in run.deliveries]
        assert deliveries == [("sent", False)] * RESULTS
        assert wire.repeats >= list(KILLS.values()).count("taken")
        assert wire.throttles
        assert "Traceback" not in wakeline.log and synapse.bot.token not in wakeline.log
