"""The beat, the worker and the bridge as children of a supervisor, and the first start, in which they share memory."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path

from console.main import main
from console.processes import own_command, run_without_cli
from console.up.beat_and_bridge import STOP_BEAT, run_beat_and_bridge
from console.up.child import Child
from console.up.forked_service import ForkedService, can_fork, load_shared_code
from console.worker_process import run_worker_process

HUNG_SECONDS = 120  # a service is killed after this long without a sign of life
STOP_SECONDS = 25  # a service is killed this long after it was told to stop


class ServiceChildren:
    def __init__(self, names: Sequence[str], env: Mapping[str, str], pids: Path) -> None:
        self._env = env
        self._by_name = {
            name: Child(name, partial(own_command, name), Path("/"), env, pids) for name in names
        }

    def __iter__(self) -> Iterator[Child]:
        return iter(self._by_name.values())

    def start(self, *, apart: bool) -> None:
        """With `apart`, the beat and the bridge get a process each."""
        if not can_fork():
            for child in self:
                child.start()
            return
        load_shared_code()
        beat, worker, bridge = map(self._by_name.get, ("beat", "worker", "bridge"))
        if beat and bridge and apart:
            beat.follow(ForkedService("beat", self._env, main))
            bridge.follow(ForkedService("bridge", self._env, main))
        elif beat and bridge:
            shared = ForkedService("beat+bridge", self._env, partial(run_without_cli, run_beat_and_bridge))
            beat.follow(shared)
            bridge.follow(shared)
        if worker:
            worker.follow(ForkedService("worker", self._env, partial(run_without_cli, run_worker_process)))

    def stop(self, worker_grace: float = 0, hurry: Callable[[], bool] = lambda: False) -> None:
        """First no new runs are made, then the running ones end, and then their messages are sent."""
        beat, worker, bridge = map(self._by_name.get, ("beat", "worker", "bridge"))
        if beat and bridge and beat.process == bridge.process:
            beat.signal(STOP_BEAT)
        elif beat:
            beat.stop(STOP_SECONDS, hurry)
        if worker:
            worker.stop(STOP_SECONDS + worker_grace, hurry)
        if beat and bridge:
            bridge.stop(STOP_SECONDS, hurry)
            # If the beat shared the bridge's process, it has ended too, and this only removes its pid file.
            beat.stop(STOP_SECONDS, hurry)
