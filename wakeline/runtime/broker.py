"""Sets up the Celery app. A message only names a run; the claim decides who runs it."""

from typing import Any
from urllib.parse import parse_qsl, quote_plus, urlencode, urlsplit

from celery import Celery

from wakeline.store.connection import TIMEOUT_SECONDS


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
        # Otherwise each thread searches all installed packages for a result backend, during its first run.
        result_backend_thread_safe=True,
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
