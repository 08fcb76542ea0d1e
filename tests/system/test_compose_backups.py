"""Follows docs/how-to/back-up-a-compose-server.md on the compose stack, with a real PostgreSQL."""

import json
import re
from itertools import pairwise

import psutil
import pytest

from tests.support import images
from tests.support.paths import ROOT
from tests.support.postgres import require_postgres
from tests.support.stack import Stack, require_compose
from tests.support.waiting import until

RECIPE = ROOT / "docs" / "how-to" / "back-up-a-compose-server.md"
SHOP = """
services:
  db:
    image: {image}
    network_mode: none
    volumes: ["photos:/photos", "~/backups/db:/backups"]
    healthcheck: {{test: [CMD, pg_isready], interval: 1s, start_period: 5m}}
volumes:
  photos:
"""
PHOTOS = "cd /photos && touch IMG_2041.jpg other.jpg && chown 33 IMG* && chown 44 other* && chmod 600 *"
PRINT_200_MB = f"seq -f '%.0f {'x' * 92}' 2000000"


class Server:
    """Wakeline's stack, and the project that it backs up."""

    def __init__(self, stack):
        self.stack = stack
        self.project = images.new_name()
        self.file = stack.folder / "shop.yml"

    def shop(self, *args):
        return self.stack.compose("--project-name", self.project, "--file", self.file, *args).stdout

    def sql(self, statement, database="shop"):
        return self.shop("exec", "-T", "--user", "postgres", "db", "psql", database, "-Atc", statement)

    def run(self, job, *flags, code=0):
        return self.stack.wakeline("cron", "run", job, "--wait", *flags, code=code)

    def runs(self, job):
        """Its runs, the oldest first."""
        listed = json.loads(self.stack.wakeline("runs", "list", "--json").stdout)
        return [run for run in reversed(listed) if run["job_id"] == job]

    def statuses(self, job):
        return [run["status"] for run in self.runs(job)]

    def set_up(self, home_channel):
        stack = self.stack
        for name in ("backups", "backups/db", "nas"):
            (stack.user_home / name).mkdir()
            stack.give(stack.user_home / name)
        self.shop("up", "-d", "--wait")
        self.shop("exec", "-T", "db", "sh", "-c", f"chown postgres /backups && {PHOTOS}")
        self.sql("create database shop", "postgres")
        self.sql("create table notes as select 'kept safe' as body")
        stack.compose("up", "-d", "--build", "--wait")

        recipe = re.sub(r"shop(?=/db|_photos)", self.project, RECIPE.read_text())
        settings, jobs = re.findall(r"```yaml\n(.*?)```", recipe, re.DOTALL)
        (stack.home / "config.yaml").write_text(f"{settings}delivery: {{home: '{home_channel}'}}\n")
        (stack.user_home / "backups.yaml").write_text(jobs)
        stack.wakeline("cron", "import", "backups.yaml")
        # The recipe's time must not come while the test runs.
        for job in ("dump", "photos"):
            stack.wakeline("cron", "update", job, "--schedule", "manual")


@pytest.fixture
def server(webhook):
    require_compose()
    image = images.new_name()  # other tests build the stack's image at the same time
    try:
        with Stack(uid=1234) as stack:
            stack.env["WAKELINE_IMAGE"] = image
            made = Server(stack)
            made.file.write_text(SHOP.format(image=require_postgres()))
            try:
                made.set_up(webhook.target)
                yield made
            finally:
                made.shop("down", "--volumes")
    finally:
        images.remove(image)


def check_a_good_night(server):
    stack = server.stack
    # Until this is undone, a dump waits for the table, and so holds the lock.
    server.shop(
        "exec", "-d", "--user", "postgres", "db", "psql", "shop", "-c", "lock notes; select pg_sleep(900)"
    )
    sleeper = until(lambda: server.sql("select pid from pg_stat_activity where wait_event = 'PgSleep'"))
    stack.wakeline("cron", "run", "dump")
    stack.wakeline("cron", "run", "photos")
    until(lambda: server.runs("photos")[0]["waiting_for"] == "lock", 120)
    assert (server.statuses("dump"), server.statuses("upload")) == (["running"], [])
    server.sql(f"select pg_terminate_backend({sleeper})")

    until(lambda: server.statuses("upload") == ["succeeded"], 120)
    for earlier, later in pairwise(server.runs(job)[0] for job in ("dump", "photos", "upload")):
        assert earlier["finished_at"] <= later["started_at"]
    assert "IMG_2041.jpg" in stack.run("tar", "-tzf", stack.user_home / "nas" / "photos.tgz").stdout
    assert "IMG_2041.jpg" in stack.wakeline("runs", "search", "IMG_2041.jpg", "--job", "photos").stdout


def check_a_restore(server):
    (dump,) = (server.stack.user_home / "nas").glob("*.dump")
    server.sql("delete from notes")
    assert "needs a value" in server.run("restore", code=None).stderr
    server.run("restore", "--param", f"file={dump.name}")
    assert server.sql("table notes") == "kept safe\n"


def check_a_broken_dump(server, webhook):
    server.sql("alter database shop rename to gone", "postgres")
    server.run("dump", code=1)
    server.run("photos")
    assert [run["skip_cause"] for run in server.runs("upload")] == [None, "job dump failed"]
    (alert,) = until(webhook.texts)
    assert '"shop" does not exist' in alert and "Skipped because of it: upload" in alert

    server.sql("alter database gone rename to shop", "postgres")
    server.run("dump")
    until(lambda: server.statuses("upload") == ["succeeded", "skipped", "succeeded"], 120)
    until(lambda: "has recovered" in webhook.texts()[-1], 120)
    assert len(webhook.texts()) == 2


def peak_memory(stack):
    """The most bytes that the worker's process has held so far."""
    (container,) = [each for each in stack.containers() if each["Config"]["Cmd"] == ["worker"]]
    (worker,) = psutil.Process(container["State"]["Pid"]).children()
    with open(f"/proc/{worker.pid}/status") as status:
        return 1024 * int(re.search(r"VmHWM:\s*(\d+)", status.read())[1])


def check_a_large_log(server):
    stack = server.stack
    before = peak_memory(stack)
    flags = ("--container", f"{server.project}/db", "--command", PRINT_200_MB)
    stack.wakeline("cron", "create", "manual", "--id", "loud", "--timeout", "20m", *flags)
    count = 'wc -l < "$WAKELINE_INPUTS/loud/output"'
    stack.wakeline("cron", "create", "after loud", "--id", "count", "--timeout", "20m", "--command", count)
    server.run("loud")
    until(lambda: server.statuses("count") == ["succeeded"], 300)
    assert server.runs("count")[0]["stdout"] == "2000000\n"
    assert "stdout:1000000  1000000 x" in stack.wakeline("runs", "search", "1000000 x").stdout
    assert peak_memory(stack) - before < 30 * 2**20


@pytest.mark.slow
@pytest.mark.timeout(1800)
def test_a_compose_server_is_backed_up_and_restored_by_the_recipe(server, webhook):
    check_a_good_night(server)
    check_a_restore(server)
    check_a_broken_dump(server, webhook)
    check_a_large_log(server)
