"""Files from a container on a joined worker, through the real services, to every platform at once."""

import base64
import sys
import time
from contextlib import ExitStack
from pathlib import Path
from threading import Event

import httpx2
import psutil
import pytest

from tests.gateway_bridge.platforms import (
    apprise,
    dingtalk,
    discord,
    email,
    feishu,
    matrix,
    ntfy,
    slack,
    telegram,
    wecom,
)
from tests.support import media
from tests.support.deployment import Deployment
from tests.support.engine import TEST_IMAGE, require_engine
from tests.support.ntfy_server import free_port
from tests.support.waiting import until

pytestmark = [pytest.mark.slow, pytest.mark.timeout(900)]

MB = 2**20
HARNESSES = {
    "telegram": telegram.Telegram,
    "discord": discord.Discord,
    "slack": slack.Slack,
    "matrix": matrix.Room,
    "feishu": feishu.App,
    "wecom": wecom.WeCom,
    "dingtalk": dingtalk.DingTalk,
    "ntfy": ntfy.Ntfy,
    "email": email.Mail,
    "apprise": apprise.ToMail,
}
DRAW = r"""
import os, struct, zlib

def chunk(kind, data):
    return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))

bars = [30, 70, 50, 90]
rows = b"".join(b"\0" + bytes(0 if 100 - y <= bars[x // 40] else 255 for x in range(160)) for y in range(100))
header = struct.pack(">IIBBBBB", 160, 100, 8, 0, 0, 0, 0)
with open(os.environ["WAKELINE_ATTACHMENTS"] + "/chart.png", "wb") as chart:
    chart.write(b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR", header))
    chart.write(chunk(b"IDAT", zlib.compress(rows)) + chunk(b"IEND", b""))
print("Sales")
"""


@pytest.fixture
def chats():
    with ExitStack() as stack:
        yield {name: stack.enter_context(harness(time.time)) for name, harness in HARNESSES.items()}


@pytest.fixture
def machines(chats, wakeline, tmp_path):
    """Starts the home and a joined worker, and gives the `up` process of each."""
    require_engine()
    port = wakeline.env["WAKELINE_PORT"] = str(free_port())
    wakeline.configure(f"sandbox: {{image: '{TEST_IMAGE}'}}\ndashboard: {{url: 'http://127.0.0.1:{port}'}}")
    lines = [f"{name}='{value}'\n" for chat in chats.values() for name, value in chat.credentials.items()]
    (wakeline.home / ".env").write_text("".join(lines))
    home = wakeline.up()
    (wakeline.home / "scripts" / "draw.py").write_text(DRAW)
    invited = wakeline.json("worker", "invite", "attic", "--listen", "127.0.0.1", "--port", free_port())
    (tmp_path / "attic").mkdir()
    with Deployment(tmp_path / "attic") as attic:
        attic.configure(f"sandbox: {{image: '{TEST_IMAGE}'}}")
        yield {"home": home, "attic": attic.up(*invited["command"].split()[1:], program=attic.program)}


def start(wakeline, chats, job_id, *action):
    targets = [word for chat in chats.values() for word in ("--deliver", chat.target)]
    flags = ("--queue", "attic", "--runtime", "container", "--no-silent")
    wakeline.create("every 100d", *action, *flags, *targets, job_id=job_id)
    wakeline("cron", "run", job_id)


def delivered(wakeline, chats, job_id):
    """Waits until nothing of the job's run is on its way, and returns the run."""

    def settled():
        runs = wakeline.runs(job_id)
        return runs and runs[0].decided and all(each.status != "pending" for each in runs[0].deliveries)

    until(settled, 400)
    (run,) = wakeline.runs(job_id)
    assert (run.status, run.worker.partition("-")[0]) == ("succeeded", "attic"), run.reason
    assert [each.status for each in run.deliveries] == ["sent"] * len(chats), run.deliveries
    return run


def hold_up(chat, released):
    """Until `released`, the chat hangs on the chart's request, and then drops it. The event tells that it hangs."""
    is_hanging = Event()
    signs = (b"\x89PNG", base64.b64encode(b"\x89PNG\r\n"), b"![](")

    def hangs(data):
        if released.is_set() or not any(sign in data for sign in signs):
            return False
        is_hanging.set()
        return released.wait(300)

    chat.drops = hangs
    return is_hanging


def test_a_chart_arrives_everywhere_as_an_image_though_the_bridge_is_killed_while_it_sends(
    wakeline, chats, machines
):
    released = Event()
    hanging = [hold_up(chat, released) for chat in chats.values()]
    try:
        start(wakeline, chats, "sales", "--script", "draw.py")
        until(lambda: all(each.is_set() for each in hanging), 200)
        wakeline.child("bridge").kill()
    finally:
        released.set()
    run = delivered(wakeline, chats, "sales")

    wakeline("runs", "download", run.id)
    chart = (wakeline.user_home / "chart.png").read_bytes()
    assert media.png_sides(chart) == (160, 100)
    (url,) = chats.pop("dingtalk").image_urls
    fetched = httpx2.get(url, trust_env=False, timeout=60)
    assert (fetched.headers["content-type"], fetched.content) == ("image/png", chart)
    for name, chat in chats.items():
        text, image = chat.seen()
        assert (text.text.strip(), image.shown_as, image.data) == ("Sales", "image", chart), name


def status_in_mb(process, field):
    lines = Path(f"/proc/{process.pid}/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith(field)) / 1024


@pytest.mark.skipif(sys.platform != "linux", reason="it reads the peak from /proc")
def test_sending_50_mb_raises_no_process_by_20_mb(wakeline, chats, machines):
    start(wakeline, chats, "first", "--script", "draw.py")  # so that each library is loaded
    delivered(wakeline, chats, "first")
    processes = {
        f"{machine} {' '.join(process.cmdline()).strip()[-20:]} ({process.pid})": process
        for machine, up in machines.items()
        for process in [psutil.Process(up.pid), *psutil.Process(up.pid).children()]
    }
    before = {}
    for name, process in processes.items():
        Path(f"/proc/{process.pid}/clear_refs").write_text("5")  # the peak starts again from here
        before[name] = status_in_mb(process, "VmRSS")

    # One file of 50 MB, and then 50 MB in files that the platforms with lower limits take too.
    into_folder = 'cd "$WAKELINE_ATTACHMENTS"; '
    start(wakeline, chats, "whole", "--command", into_folder + "head -c 50M /dev/urandom > all.bin")
    delivered(wakeline, chats, "whole")
    image_start = f"echo {base64.b64encode(media.png()).decode()} | base64 -d"
    pieces = (
        "for name in a b c; do head -c 14M /dev/urandom > $name.bin; done; "
        f"for name in d e f g h i j; do {{ {image_start}; cat a.bin; }} > $name.png; done; "
        "truncate -s 2M d.png; truncate -s 1M [e-j].png"
    )
    start(wakeline, chats, "pieces", "--command", into_folder + pieces)
    delivered(wakeline, chats, "pieces")

    rises = {
        name: round(status_in_mb(process, "VmHWM") - before[name], 1) for name, process in processes.items()
    }
    print(f"The rise of each process's peak, in MB: {rises}")
    arrived = {name: sum(len(seen.data or b"") for seen in chat.seen()) // MB for name, chat in chats.items()}
    assert arrived == {
        **dict.fromkeys(("telegram", "slack", "matrix"), 100),
        **dict.fromkeys(("discord", "feishu", "wecom", "ntfy", "email"), 50),
        "apprise": 6,
        "dingtalk": 0,
    }
    assert max(rises.values()) <= 20, rises
