"""Sets up the Celery app, and publishes runs to it. A message only names a run; the claim decides who runs it."""

import json
from typing import Any
from urllib.parse import parse_qsl, quote_plus, urlencode, urlsplit

from celery import Celery
from kombu.exceptions import KombuError

from wakeline.common.errors import StoreUnavailable
from wakeline.store import Store
from wakeline.store.connection import TIMEOUT_SECONDS
from wakeline.store.queues import Ticket

TASK = "wakeline.run"
_BATCH = 200


def broker_url(redis_url: str) -> str:
    """Rewrites a redis-py URL into the form that kombu reads."""
    url = urlsplit(redis_url)
    query = dict(parse_qsl(url.query))
    login = url.netloc
    if "password" in query:
        login = f":{quote_plus(query.pop('password'))}@{url.netloc}"
    if url.scheme == "unix":
        return f"redis+socket://{login}{url.path}?virtual_host={query.get('db', 0)}"
    if url.scheme == "rediss":
        query.setdefault("ssl_cert_reqs", "required")  # kombu's default is to trust any certificate
    path = url.path
    if "db" in query:
        path = f"/{query.pop('db')}"
    address = f"{url.scheme}://{login}{path}"
    if query:
        return f"{address}?{urlencode(query)}"
    return address


def celery_app(redis_url: str) -> Any:
    app = Celery("wakeline", set_as_current=False, fixups=[])
    url = broker_url(redis_url)
    app.conf.update(
        broker_read_url=url,
        broker_write_url=url,
        broker_transport_options={
            # With this on, a worker that holds a message crashes when Redis restarts. The beat rescues runs instead.
            "ack_emulation": False,
            "priority_steps": [0],
            "socket_timeout": TIMEOUT_SECONDS,
            "socket_connect_timeout": TIMEOUT_SECONDS,
            "socket_keepalive": True,
        },
        broker_connection_retry_on_startup=True,
        broker_connection_max_retries=None,
        broker_channel_error_retry=True,
        accept_content=["json"],
        task_serializer="json",
        task_ignore_result=True,
        # Together these keep a worker from taking more messages than it has free threads.
        task_acks_late=True,
        worker_prefetch_multiplier=1,
        worker_enable_prefetch_count_reduction=False,
        worker_cancel_long_running_tasks_on_connection_loss=False,
        worker_disable_rate_limits=True,
        worker_hijack_root_logger=False,
        worker_redirect_stdouts=False,
    )
    return app


class Publisher:
    """Hands the runs that are ready to Celery."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._app = celery_app(store.connection.url)
        self._connection: Any = None
        self._producer: Any = None

    def publish_due(self) -> bool:
        """Publish one batch of the runs that wait for it. Returns whether more wait."""
        batch = self._store.queues.take_tickets(_BATCH)
        if batch.tickets:
            try:
                self._publish(batch.tickets)
            except StoreUnavailable:
                # The connection may only have been stale, and a second copy of a message does nothing.
                self._publish(batch.tickets)
        return batch.more

    def publish_once(self) -> None:
        """Publish one batch and disconnect. A caller that has just added a run then need not wait for a beat."""
        try:
            self.publish_due()
        finally:
            self.close()

    def _publish(self, tickets: list[Ticket]) -> None:
        if self._connection is None:
            self._connection = self._app.connection_for_write()
        connection = self._connection
        try:
            if self._producer is None:
                connection.ensure_connection(max_retries=0)
                self._producer = connection.Producer()
            with self._producer.batch(max_size=_BATCH):
                for ticket in tickets:
                    self._send(ticket)
        except (KombuError, *connection.connection_errors, *connection.channel_errors) as error:
            self.close()
            raise StoreUnavailable(f"Redis did not take a batch of runs ({type(error).__name__})") from error

    def _send(self, ticket: Ticket) -> None:
        """Publishes a message of Celery's protocol 2. Leaving out the unused headers halves its size and its cost."""
        kwargs = {name: value for name, value in vars(ticket).items() if name != "job_name"}
        headers = {
            "task": TASK,
            "id": ticket.run_id,
            "shadow": f"{ticket.profile}/{ticket.job_name or ticket.job_id}",
            "argsrepr": "()",
            "kwargsrepr": f"run {ticket.run_id}",
        }
        self._producer.publish(
            json.dumps([(), kwargs, {}]),
            content_type="application/json",
            content_encoding="utf-8",
            routing_key=ticket.queue,
            headers=headers,
        )

    def close(self) -> None:
        if self._connection is not None:
            self._connection.collect()
        self._connection = self._producer = None
