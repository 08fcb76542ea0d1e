"""The contract with the undocumented parts of Celery and kombu that worker/celery/compat.py relies on."""

import re
import socket
from concurrent.futures import ThreadPoolExecutor
from threading import Event, Thread
from types import SimpleNamespace
from unittest.mock import Mock

import kombu
import pytest
from celery import _state as celery_apps
from celery.exceptions import WorkerShutdown
from celery.worker import state
from kombu.asynchronous.hub import Hub
from kombu.transport.redis import MultiChannelPoller

from tests.support import rig as rig_module
from tests.support.paths import ROOT
from tests.support.sandbox import wait_until
from wakeline.runtime.broker import celery_app
from wakeline.runtime.service import RETRY_SECONDS
from wakeline.store.keys import broker_queue
from wakeline.store.queues import Ticket
from worker.celery import compat
from worker.celery.consumer import CeleryWorker

THREADS = {"commands": 3, "agent": 2, "chat": 1}


@pytest.fixture(autouse=True)
def restore_the_state_of_the_process(monkeypatch):
    monkeypatch.setattr(state, "should_stop", None)
    monkeypatch.setattr(compat, "_reading_is_paused", False)
    monkeypatch.setattr(celery_apps, "default_app", celery_apps.default_app)
    monkeypatch.setattr(celery_apps._tls, "current_app", celery_apps._tls.current_app)


@pytest.fixture
def running(rig):
    """A real Celery worker on the test's Redis."""
    handled = []
    worker = CeleryWorker("contract", rig.store.connection.url, ["contract"], THREADS, handled.append)
    thread = Thread(target=worker.run, daemon=True)
    thread.start()
    try:
        wait_until(lambda: worker.consuming)
        yield SimpleNamespace(worker=worker, thread=thread, controller=worker._controller, handled=handled)
    finally:
        worker.stop()
        thread.join(30)


def test_no_other_module_imports_the_undocumented_parts():
    private = re.compile(r"^\s*(from|import) (celery\.worker|kombu\.transport)", re.MULTILINE)
    users = [path for path in (ROOT / "worker").rglob("*.py") if private.search(path.read_text())]
    assert users == [ROOT / "worker/celery/compat.py"]


@pytest.mark.parametrize(("paused", "requests"), [(False, 1), (True, 0)])
def test_redis_is_asked_for_a_message_unless_reading_is_paused(monkeypatch, paused, requests):
    register = Mock()
    monkeypatch.setattr(compat, "_original_register_brpop", register)
    poller = MultiChannelPoller()
    poller.add(Mock(active_queues={"queue"}, active_fanout_queues=set()))
    compat.pause_reading(paused)
    poller.on_poll_start()
    assert register.call_count == requests


def test_unacknowledged_messages_are_not_put_back_at_shutdown(rig):
    with celery_app(rig.store.connection.url).connection_for_read() as connection:
        qos = connection.channel().qos
        qos.append(Mock(), "tag")
        qos.restore_unacked = Mock(return_value=[])
        qos.restore_unacked_once()
    qos.restore_unacked.assert_not_called()


def test_celery_connects_at_our_interval_until_it_is_stopped(rig):
    app = celery_app(rig.store.connection.url)
    consumer = app.WorkController(pool_cls="threads", consumer_cls=compat.FastReconnectConsumer).consumer
    connection = Mock()
    app.connection_for_read = Mock(return_value=connection)
    consumer.connection_for_read()
    options = connection.ensure_connection.call_args.kwargs
    assert (options["interval_max"], options["max_retries"]) == (RETRY_SECONDS, None)
    compat.request_stop()
    with pytest.raises(WorkerShutdown):
        options["callback"]()


def test_each_pool_is_read_on_a_channel_with_its_own_prefetch_limit(running):
    consumer = running.controller.consumer
    [step] = [step for step in consumer.steps if type(step).__name__ == "ExtraChannels"]
    readers = [consumer.task_consumer, *step.consumers]
    limits = {reader.queues[0].name: reader.channel.qos.prefetch_count for reader in readers}
    assert limits == {broker_queue("contract", pool): count for pool, count in THREADS.items()}


def test_celery_reads_the_ticket_that_the_store_publishes(running, rig, monkeypatch):
    monkeypatch.setattr(rig_module, "_TEST_PUSH", rig_module._REAL_PUSH)
    rig.create(name='Zoë\'s "copy" a/b', queue="contract")
    run_id = rig.by_hand()
    wait_until(lambda: running.handled)
    assert running.handled == [Ticket("default", run_id, "job", "wakeline.contract.commands", 1)]


@pytest.mark.parametrize(
    ("behind", "paused", "taken"),
    [(compat.BACKLOG - 1, False, 2), (compat.BACKLOG, False, 5), (compat.BACKLOG, True, 2)],
)
def test_free_threads_are_filled_at_once_only_from_a_backlog(rig, behind, paused, taken):
    received = []

    def receive(message):
        received.append(message.payload)
        compat.pause_reading(paused and len(received) == 2)

    with celery_app(rig.url).connection_for_read() as connection:
        for number in range(2 + behind):
            connection.Producer().publish(number, routing_key="busy")
        channel = connection.channel()
        channel.basic_qos(0, 5, False)
        queues = [kombu.Queue(name, routing_key=name) for name in ("before", "busy", "after")]
        with kombu.Consumer(channel, queues, on_message=receive):
            while len(received) < 2:
                connection.drain_events(timeout=30)
    assert received == list(range(taken))
    assert rig.redis.llen("busy") == 2 + behind - taken


def test_a_channel_closes_though_a_message_comes_after_its_consumer_is_cancelled(rig):
    with celery_app(rig.url).connection_for_read() as connection:
        channel = connection.channel()
        channel.basic_qos(0, 5, False)
        queue = kombu.Queue("busy", routing_key="busy")
        with kombu.Consumer(channel, [queue], on_message=print), pytest.raises(TimeoutError):
            connection.drain_events(timeout=0.05)
        with celery_app(rig.url).connection_for_write() as other:
            other.Producer().publish("late", routing_key="busy")
        channel.close()
        assert channel.closed


def test_a_socket_is_added_to_the_loop_again_only_after_its_removal():
    hub = Hub()
    hub.poller = Mock()
    with socket.socket() as reader:
        for _ in range(2):
            hub.add_reader(reader.fileno(), print, "argument")
        assert hub.poller.register.call_count == 1
        hub.remove_reader(reader.fileno())
        hub.add_reader(reader.fileno(), print, "argument")
        assert hub.poller.register.call_count == 2
    hub.close()


def test_the_loop_calls_back(running):
    called = Event()
    compat.call_from_loop(running.controller.consumer, 0.01, called.set)
    assert called.wait(30)


def test_a_request_to_stop_ends_the_loop(running):
    compat.request_stop()
    running.thread.join(30)
    assert not running.thread.is_alive()


def test_the_stats_do_not_show_the_password(tmp_path):
    url = f"unix://{tmp_path}/redis.sock?password=s3cret"
    controller = CeleryWorker("contract", url, ["contract"], THREADS, lambda ticket: None)._controller
    hostname = celery_app(url).connection_for_read().hostname
    controller.consumer.blueprint.info = lambda _: {"broker": {"hostname": hostname}}
    controller.blueprint.info = lambda _: {}
    assert "s3cret" in hostname
    assert "s3cret" not in str(controller.stats())


def test_a_new_thread_does_not_search_for_a_result_backend_again():
    app = celery_app("unix:///nowhere.sock")
    with ThreadPoolExecutor() as pool:
        assert pool.submit(lambda: app.backend).result() is app.backend
