"""All state that the services share. It lives in Redis, and no other package touches Redis.

`Store` has one attribute for each subject, such as `store.jobs`. Each change that must be atomic is one script in
lua/, which goes by Redis's clock. keys.py lists the keys, and hash_fields.py the fields inside them.
"""

import secrets
from collections.abc import Callable
from datetime import datetime
from functools import partial

from wakeline.common.containment import start_command
from wakeline.common.errors import StoreUnavailable
from wakeline.config.home import Home
from wakeline.store.access import RedisAccess
from wakeline.store.attempts import Attempts
from wakeline.store.audit import Audits
from wakeline.store.backup_state import BackupStates
from wakeline.store.bundles import Bundles
from wakeline.store.buttons import ButtonOffers
from wakeline.store.chat_names import ChatNames
from wakeline.store.chats import Chats
from wakeline.store.clock import Clock
from wakeline.store.connection import Connection
from wakeline.store.dashboard_queries import DashboardQueries
from wakeline.store.downloads import Downloads
from wakeline.store.dump import DUMP_TIMEOUT_SECONDS, read_dump
from wakeline.store.events import Events
from wakeline.store.file_relay import FileRelay
from wakeline.store.format import WrongFormat, open_format
from wakeline.store.hooks import Hooks
from wakeline.store.job_changes import JobChanges
from wakeline.store.jobs import Jobs
from wakeline.store.journals import Journals
from wakeline.store.keys import key
from wakeline.store.large_outputs import LargeOutputs
from wakeline.store.metrics import MetricCounts
from wakeline.store.outages import Outages
from wakeline.store.outbox import Outbox
from wakeline.store.profiles import Profiles
from wakeline.store.questions import Questions
from wakeline.store.queues import Queues
from wakeline.store.retention import Retention
from wakeline.store.runs import Runs
from wakeline.store.services import Services
from wakeline.store.spend import Spend
from wakeline.store.wakeup import Wakeup
from wakeline.store.watch_views import WatchViews
from wakeline.store.watchers import Watchers


def _back_up_store(home: Home, url: str) -> None:
    from wakeline.store.archive import write_archive  # only an upgrade needs tarfile

    if home.joined:
        raise WrongFormat("this machine's Wakeline is newer than its home's", "Upgrade the home first.")
    dump = read_dump(Connection(url, DUMP_TIMEOUT_SECONDS))
    home.backups.mkdir(parents=True, exist_ok=True)
    write_archive(home.backups / f"format-{dump.format}-{dump.at:%Y-%m-%d_%H-%M-%S}.tar.gz", dump, None)


class Store:
    def __init__(self, url: str, before_migration: Callable[[], None] | None = None) -> None:
        self.connection = Connection(url)
        open_format(self.connection, before_migration)
        self.jobs = Jobs(self.connection)
        self.job_changes = JobChanges(self.connection)
        self.runs = Runs(self.connection)
        self.queues = Queues(self.connection)
        self.attempts = Attempts(self.connection)
        self.journals = Journals(self.connection)
        self.questions = Questions(self.connection)
        self.outages = Outages(self.connection)
        self.clock = Clock(self.connection)
        self.audits = Audits(self.connection)
        self.backups = BackupStates(self.connection)
        self.events = Events(self.connection)
        self.outbox = Outbox(self.connection)
        self.retention = Retention(self.connection)
        self.large_outputs = LargeOutputs(self.connection)
        self.spend = Spend(self.connection)
        self.metrics = MetricCounts(self.connection)
        self.watchers = Watchers(self.connection)
        self.watch_views = WatchViews(self.connection)
        self.hooks = Hooks(self.connection)
        self.chats = Chats(self.connection)
        self.buttons = ButtonOffers(self.connection)
        self.chat_names = ChatNames(self.connection)
        self.downloads = Downloads(self.connection)
        self.services = Services(self.connection)
        self.dashboard_queries = DashboardQueries(self.connection)
        self.profiles = Profiles(self.connection)
        self.bundles = Bundles(self.connection)
        self.file_relay = FileRelay(self.connection)
        self.access = RedisAccess(self.connection)

    @classmethod
    def of(cls, home: Home) -> "Store":
        url = home.redis_url()
        if url is None:
            fix = f"Run `{start_command()}`, or set WAKELINE_REDIS_URL."
            raise StoreUnavailable(f"Wakeline has not been started in {home.root}, so it has no Redis", fix)
        return cls(url, partial(_back_up_store, home, url))

    def identity(self) -> str:
        """A random id of the data in this Redis. It changes when Redis loses its data."""
        with self.connection.client() as client:
            if not client.exists(key("identity")):  # a full Redis refuses even a write that changes nothing
                client.set(key("identity"), secrets.token_hex(8), nx=True)
            return str(client.get(key("identity")))

    def link_key(self) -> str:
        """The key that signs links to files. It is in the store, so that every bridge and dashboard has the same."""
        return str(self.connection.call("link_key", fresh=secrets.token_hex(32)))

    def now(self) -> datetime:
        return self.connection.now()

    def wakeup(self, name: str) -> Wakeup:
        return Wakeup(self.connection, name)

    def close(self) -> None:
        self.connection.close()
