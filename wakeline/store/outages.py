"""The models and engines that runs have found to be down, and the runs that wait for them."""

from wakeline.model.runs import Result, Run
from wakeline.store.connection import Connection
from wakeline.store.keys import key
from wakeline.store.outage_names import what_is_down


class Outages:
    def __init__(self, connection: Connection) -> None:
        self._redis = connection

    def wait_out(self, run: Run, token: str, result: Result) -> bool:
        """Put a claimed run back to wait. False if it must fail instead. Repeating the call is safe."""
        return bool(
            self._redis.call(
                "wait_out_outage",
                profile=run.profile,
                run_id=run.id,
                token=token,
                outage=result.outage,
                waiting_for=what_is_down(result.outage or ""),
                reason=result.reason,
                patience=round(run.job.wait_for_outage * 1000),
            )
        )

    def is_known(self, outage: str) -> bool:
        with self._redis.client() as client:
            return bool(client.hexists(key("outages"), outage))

    def known(self) -> list[str]:
        with self._redis.client() as client:
            return [name for name in client.hkeys(key("outages")) if not name.startswith("told:")]

    def end(self, outage: str) -> None:
        with self._redis.client() as client:
            client.hdel(key("outages"), outage, f"told:{outage}")
