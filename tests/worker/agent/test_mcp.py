"""The MCP client, against real servers made with the official SDK."""

import asyncio
import json
import logging
import re
import shutil
import signal
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path
from threading import Thread
from urllib.parse import urlsplit

import psutil
import pytest

from tests.support.mcp_server import http_server, noted, stdio_settings
from tests.support.paths import ROOT
from tests.support.waiting import until
from wakeline.common.errors import BadInput, WakelineError
from wakeline.common.fields import validated
from wakeline.config.home import Home
from wakeline.config.mcp_settings import McpServer
from worker.agent.mcp.names import tool_names
from worker.agent.mcp.servers import McpServers, Offer

MODERN, LEGACY = "2026-07-28", "2025-11-25"
TOOLS = ("about", "crash", "echo", "fail", "result", "wait")


class Worker:
    """Uses the servers as a worker does: on one background loop, each request in a task of its own."""

    def __init__(self, folder):
        self.home = Home(folder / "home")
        self.profile = self.home.profile("default")
        self.servers = McpServers()
        self.loop = asyncio.new_event_loop()
        self.thread = Thread(target=self.loop.run_forever, daemon=True)
        self.thread.start()

    def configure(self, profile="default", dotenv="", **servers):
        profile = self.home.profile(profile)
        profile.make_folders()
        profile.config_file.write_text(json.dumps({"mcp_servers": servers}))
        profile.env_file.write_text(dotenv)
        return profile

    def start(self, coroutine):
        return asyncio.run_coroutine_threadsafe(coroutine, self.loop)

    def run(self, coroutine):
        return self.start(coroutine).result(60)

    def offer(self, toolsets=None, profile=None):
        return self.run(self.servers.offer(profile or self.profile, toolsets))

    def tools(self, profile=None):
        offer = self.offer(profile=profile)
        assert not offer.unavailable
        return {tool.name.split("_", 2)[2]: tool for tool in offer.tools}

    def call(self, tool, **arguments):
        return self.run(tool.call(arguments))

    def about(self, profile=None):
        return json.loads(self.call(self.tools(profile)["about"]))


@pytest.fixture
def worker(tmp_path):
    made = Worker(tmp_path)
    yield made
    made.run(made.servers.close())
    made.loop.call_soon_threadsafe(made.loop.stop)
    made.thread.join()
    made.loop.close()


@pytest.fixture
def listing(tmp_path):
    path = tmp_path / "tools"
    path.write_text("\n".join(TOOLS))
    return path


def gone(pid):
    try:
        return psutil.Process(int(pid)).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def shell(script, **fields):
    return {"command": "sh", "args": ["-c", script], **fields}


@pytest.mark.parametrize("protocol", [MODERN, LEGACY])
@pytest.mark.parametrize("transport", ["stdio", "http"])
def test_tools_follow_the_server_and_calls_end_cleanly(worker, listing, tmp_path, transport, protocol):
    flags = ["--page", "4", *(["--legacy"] if protocol == LEGACY else [])]
    with ExitStack() as stack:
        if transport == "http":
            worker.configure(shop={"url": stack.enter_context(http_server(listing, *flags))})
        else:
            worker.configure(shop=stdio_settings(listing, *flags))
        assert worker.about()["protocol"] == protocol
        tools = worker.tools()
        assert tuple(tools) == TOOLS
        echo = tools["echo"]
        assert (echo.name, echo.toolset, echo.description) == ("mcp_shop_echo", "mcp-shop", "Does echo.")
        assert echo.schema["properties"] == {"text": {"type": "string"}}
        with pytest.raises(WakelineError, match=r"^the shelf is empty$"):
            worker.call(tools["fail"])

        waiting = worker.start(tools["wait"].call({"for": str(tmp_path / "never")}))
        until(lambda: "wait" in noted(listing, "call"))
        waiting.cancel()
        until(lambda: noted(listing, "cancel"))

        listing.write_text("a\nb\nc\nd\nnew")
        tools = worker.tools()
        assert list(tools) == ["a", "b", "c", "d", "new"]
        assert worker.call(tools["new"], text="hi") == 'new got {"text": "hi"}'
        with pytest.raises(WakelineError, match="Unknown tool: echo"):
            worker.call(echo)
    assert len(noted(listing, "start")) == 1


def test_results_become_text(worker, listing):
    worker.configure(shop=stdio_settings(listing))
    tool = worker.tools()["result"]
    blocks = [
        {"type": "image", "data": "AAAAAA==", "mimeType": "image/png"},
        {"type": "resource_link", "name": "menu", "uri": "shop://menu"},
        {"type": "resource", "resource": {"uri": "shop://note", "text": "closed"}},
        {"type": "resource", "resource": {"uri": "shop://scan", "blob": "AAAA"}},
    ]
    assert worker.call(tool, content=blocks, structuredContent={"tea": "茶"}).splitlines() == [
        "[image, not shown: image/png, 4 bytes]",
        "[link to menu: shop://menu]",
        "[resource shop://note]",
        "closed",
        "[resource shop://scan, not shown: binary, 3 bytes]",
        '{"tea": "茶"}',
    ]
    twice = {"content": [{"type": "text", "text": '{"a":1}'}], "structuredContent": {"a": 1}}
    assert worker.call(tool, **twice) == '{"a":1}'
    assert worker.call(tool, content=[]) == "(no output)"


def test_profiles_share_no_server_and_no_variable(worker, listing, monkeypatch):
    monkeypatch.setenv("WAKELINE_REDIS_URL", "redis://127.0.0.1:1")
    monkeypatch.setenv("WORKER_ONLY", "abc")
    settings = stdio_settings(listing, env={"WHO": "${WHO}", "TOKEN": "${KEY}", "DEBUG": True})
    profiles = [
        worker.configure(name, f"WHO={name}\nKEY=key-0f-{name}\nOTHER=x", shop=settings)
        for name in ("default", "work")
    ]
    together = [worker.start(worker.servers.offer(profile, None)) for profile in profiles * 3]
    assert all(offer.result(60).tools for offer in together)
    for profile in profiles:
        about = worker.about(profile)
        minimal = {
            "HOME",
            "LOGNAME",
            "PATH",
            "SHELL",
            "TERM",
            "USER",
            "LANG",
            "LC_ALL",
            "LC_CTYPE",
            "TMPDIR",
            "TZ",
        }
        own = {name: value for name, value in about["env"].items() if name not in minimal}
        assert own == {"WHO": profile.name, "TOKEN": "***", "DEBUG": "true"}
        assert about["cwd"] == str(profile.root)
    assert len(noted(listing, "start")) == 2

    stranger = worker.configure("stranger", shop=stdio_settings(listing, env={"A": "${WORKER_ONLY}"}))
    assert "needs WORKER_ONLY" in worker.offer(profile=stranger).unavailable[0]
    worker.run(worker.servers.close())
    assert all(gone(pid) for pid in noted(listing, "start"))
    assert "the worker is stopping" in worker.offer().unavailable[0]


def test_a_changed_variable_replaces_the_server_after_its_call(worker, listing, tmp_path):
    settings = stdio_settings(listing, env={"WHO": "${WHO}"}, cwd="workspace")
    worker.configure(dotenv="WHO=ann", shop=settings)
    waiting = worker.start(worker.tools()["wait"].call({"for": str(tmp_path / "go")}))
    until(lambda: noted(listing, "call"))
    worker.configure(dotenv="WHO=bob", shop=settings)
    about = worker.about()
    assert (about["env"]["WHO"], about["cwd"]) == ("bob", str(worker.profile.workspace))
    (tmp_path / "go").touch()
    old = int(waiting.result(60))
    assert old != about["pid"]
    until(lambda: gone(old))

    echo = worker.tools()["echo"]
    worker.configure()
    with pytest.raises(WakelineError, match="'shop' is not set up"):
        worker.call(echo)
    worker.run(worker.servers.tidy())
    until(lambda: gone(about["pid"]))


def test_tidy_ends_an_idle_server_but_not_one_in_a_call(worker, listing, tmp_path, monkeypatch):
    monkeypatch.setattr("worker.agent.mcp.connection._BUSY_SECONDS", 0.1)
    worker.servers = McpServers(idle_seconds=0)
    worker.configure(shop=stdio_settings(listing))
    waiting = worker.start(worker.tools()["wait"].call({"for": str(tmp_path / "go"), "blocking": True}))
    until(lambda: noted(listing, "call"))
    worker.run(worker.servers.tidy())
    assert tuple(worker.tools()) == TOOLS  # it is too busy to list them
    (tmp_path / "go").touch()
    assert [waiting.result(60)] == noted(listing, "start")
    worker.run(worker.servers.tidy())
    until(lambda: gone(waiting.result()))


def test_a_dead_server_is_restarted_and_no_call_is_repeated(worker, listing, tmp_path):
    worker.configure(shop=stdio_settings(listing))
    tools = worker.tools()
    with pytest.raises(WakelineError, match=r"'shop'.* exited.*out of cheese.*was not repeated"):
        worker.call(tools["crash"])
    psutil.Process(json.loads(worker.call(tools["about"]))["pid"]).kill()
    assert tuple(worker.tools()) == TOOLS
    assert len(noted(listing, "start")) == 3
    worker.configure(shop=stdio_settings(listing, timeout=1))
    with pytest.raises(WakelineError, match=r"within 1 s.*not repeated.*mcp_servers\.shop\.timeout"):
        worker.call(tools["wait"], **{"for": str(tmp_path / "never")})
    until(lambda: "wait" in noted(listing, "call"))
    assert noted(listing, "call") == ["crash", "about", "wait"]


@pytest.mark.parametrize("flags", [[], ["--legacy"]])
@pytest.mark.slow
def test_an_http_server_that_restarts_or_dies(worker, listing, flags):
    with http_server(listing, *flags) as url:
        worker.configure(shop={"url": url})
        tools = worker.tools()
    with http_server(listing, *flags, "--port", str(urlsplit(url).port)):
        assert worker.call(tools["echo"]) == "echo got {}"
        with pytest.raises(WakelineError, match="was not repeated"):
            worker.call(tools["crash"])
    assert noted(listing, "call") == ["echo", "crash"]
    assert re.search(r"'shop'.*connection failed.*mcp_servers\.shop\.url", worker.offer().unavailable[0])


def test_each_broken_server_is_named_and_stops_no_other(worker, listing, caplog):
    caplog.set_level(logging.INFO)
    with http_server(listing, "--token", "right-1234") as url:
        worker.configure(
            dotenv="KEY=right-1234",
            good={"url": f"{url}?key=url-k3y-5678", "headers": {"Authorization": "Bearer ${KEY}"}},
            absent={"command": "no-such-program"},
            astray={"url": f"{url}/url-k3y-5678", "headers": {"Authorization": "Bearer ${KEY}"}},
            garbled={"url": url, "headers": {"Authorization": "wrong-1234\nx"}},
            homeless=shell("true", cwd="nowhere"),
            keyless={"url": "${NO_URL}"},
            locked={"url": f"{url}?key=url-k3y-5678", "headers": {"Authorization": "Bearer wrong-1234"}},
            nowhere={"url": "${KEY}"},
            off={"command": "no-such-program", "enabled": False},
            quits=shell('echo $K; seq 200000 >&2; echo "bad key $K" >&2; exit 3', env={"K": "${KEY}"}),
        )
        offer = worker.offer()
    assert {tool.toolset for tool in offer.tools} == {"mcp-good"}
    expected = [
        r"'absent'.*'no-such-program' cannot be run.*mcp_servers\.absent\.command",
        r"'astray'.*HTTP 404.*mcp_servers\.astray\.url",
        r"'garbled'.*characters that HTTP does not take",
        r"'homeless'.*no folder .*nowhere.*mcp_servers\.homeless\.cwd",
        r"'keyless' needs NO_URL.*\.env",
        r"'locked'.*HTTP 401.*mcp_servers\.locked\.headers",
        r"'nowhere'.*not a web address",
        r"'quits'.*exited.*200000 \| bad key \*\*\*",
    ]
    for line, pattern in zip(offer.unavailable, expected, strict=True):
        assert re.search(pattern, line) and len(line) < 1200 and "\n" not in line, line
    assert not re.search("right-1234|wrong-1234|url-k3y", " ".join(offer.unavailable) + caplog.text)


def test_only_the_toolsets_asked_for_are_started(worker):
    worker.configure(a=shell("touch a"), b=shell("touch b"), off=shell("touch off", enabled=False))
    assert worker.offer(["web"]) == worker.offer([]) == Offer()
    _, off, unknown = worker.offer(["web", "mcp-a", "mcp-off", "mcp-what"]).unavailable
    assert "'off' is switched off" in off and "'what' is not set up" in unknown
    assert [name for name in ("a", "b", "off") if (worker.profile.root / name).exists()] == ["a"]


def test_a_server_that_hung_is_tried_again_without_a_wait(worker, listing):
    # The server runs already, so that the short limit need not cover a Python's start on a busy machine.
    with http_server(listing) as url:
        worker.configure(shop={"url": url})
        server = psutil.Process(worker.about()["pid"])
        server.suspend()
        worker.configure(shop={"url": url, "connect_timeout": 2})
        [line] = worker.offer().unavailable
        assert re.search(r"'shop'.*did not answer within 2 s.*connect_timeout", line)
        server.resume()
        # An offer that waited for the new start would have its tools.
        assert worker.offer().unavailable == (line,)
        until(lambda: worker.offer().tools)


def test_a_program_that_hangs_at_its_start_is_given_up(worker):
    worker.configure(shop=shell("exec sleep 600", connect_timeout=0.5))
    assert "did not answer within 0.5 s" in worker.offer().unavailable[0]


def test_a_server_that_was_repaired_serves_the_next_offer_and_a_cancel_leaves_its_start_alone(
    worker, listing
):
    worker.configure(shop=stdio_settings(listing, cwd="later"))
    assert worker.offer().unavailable
    (worker.profile.root / "later").mkdir()
    hang = Path(f"{listing}.hang")
    hang.touch()
    offer = worker.start(worker.servers.offer(worker.profile, None))
    until(lambda: noted(listing, "start"))
    offer.cancel()
    hang.unlink()
    until(lambda: worker.offer().tools)
    assert len(noted(listing, "start")) == 1


def test_a_server_ends_when_its_worker_is_killed(worker, listing):
    worker.configure(shop=stdio_settings(listing))
    program = """if True:
        import asyncio, os, pathlib, sys
        from wakeline.config.home import Home
        from worker.agent.mcp.servers import McpServers
        async def main():
            home, servers = Home(pathlib.Path(sys.argv[1])), McpServers()
            await servers.offer(home.profile("empty"), None)
            assert "mcp" not in sys.modules
            assert (await servers.offer(home.profile("default"), None)).tools
            os.kill(os.getpid(), 9)
        asyncio.run(main())
    """
    ended = subprocess.run([sys.executable, "-c", program, worker.home.root], cwd=ROOT, timeout=60)
    assert ended.returncode == -signal.SIGKILL
    [pid] = noted(listing, "start")
    until(lambda: gone(pid))


def test_the_example(worker):
    profile = worker.configure(dotenv=f"SHOPPING_PYTHON={sys.executable}")
    shutil.copy(ROOT / "examples/mcp/config.yaml", profile.config_file)
    shutil.copy(ROOT / "examples/mcp/shopping.py", profile.scripts)
    tools = worker.tools()
    assert list(tools) == ["add", "show"]
    assert worker.call(tools["add"], item="tea") == "Added tea."
    assert worker.call(tools["show"]) == (profile.workspace / "shopping.txt").read_text() == "tea\n"


def test_names_are_safe_unique_and_independent_of_order():
    pairs = [
        ("a", "b_c"),
        ("a_b", "c"),
        ("a", "b.c"),
        ("s", "x" * 90),
        ("s", "x" * 91),
        ("s", "茶"),
        ("s", "水"),
    ]
    pairs.append(("a", tool_names(pairs)["a", "b_c"].removeprefix("mcp_a_")))
    pairs.append(("my-server", "files.read"))
    names = tool_names(pairs)
    assert len(set(names.values())) == len(pairs)
    assert all(re.fullmatch(r"mcp_[A-Za-z0-9_-]{1,60}", name) for name in names.values())
    assert names["my-server", "files.read"] == "mcp_my-server_files_read"
    assert tool_names(reversed(pairs)) == names


@pytest.mark.parametrize(
    ("tools", "admitted"),
    [
        ({}, "get_a get_b drop"),
        ({"include": ["get_*"], "exclude": ["get_a"], "prompts": False}, "get_a get_b"),
        ({"exclude": "drop, get_b"}, "get_a"),
        (["drop"], "drop"),
    ],
)
def test_the_filter(tools, admitted):
    server = validated(McpServer, {"command": "x", "tools": tools})
    assert [name for name in ("get_a", "get_b", "drop") if server.tools.admits(name)] == admitted.split()


@pytest.mark.parametrize(
    ("fields", "transport"),
    [
        ({"command": "x", "args": [1], "Connect-Timeout": "2m", "sampling": {}}, "stdio"),
        ({"URL": "${URL}", "command": None}, "http"),
        ({"type": "streamable-http", "url": "https://site.test"}, "http"),
    ],
)
def test_the_transport_is_told_by_the_fields(fields, transport):
    assert validated(McpServer, fields).transport == transport


@pytest.mark.parametrize(
    ("fields", "error"),
    [
        ({}, "command: it is missing"),
        ({"transport": "http"}, "url: it is missing"),
        ({"command": "x", "url": "http://site.test/hush"}, "url: it does not go with the transport stdio"),
        ({"url": "http://site.test", "env": {"A": "hush"}}, "env: it does not go with the transport http"),
        ({"transport": "sse", "url": "http://site.test"}, "transport: 'sse' is not supported"),
        ({"url": "site.test/hush"}, "url: it is not a web address"),
        ({"url": "http://site.test", "headers": {"Key: hush": "x"}}, "headers: a header's name"),
        ({"url": "http://site.test", "headers": ["hush"]}, "headers: this value cannot be used"),
        ({"command": "x", "env": {"A=hush": ""}}, "env: a variable's name"),
        ({"comand": "x"}, "Did you mean 'command'"),
        ({"command": "x", "timeout": 0}, "timeout: "),
        ("http://site.test/hush", "it is not a group of fields"),
    ],
)
def test_bad_settings_are_explained_without_their_secrets(fields, error):
    with pytest.raises(BadInput, match=error) as refusal:
        validated(McpServer, fields)
    assert "hush" not in str(refusal.value)


def test_secrets_are_the_literal_values_that_may_be_keys():
    args = [
        "-y",
        "@scope/server-files",
        "--api-key",
        "first",
        "--token=second",
        "--port",
        "8080",
        "--key",
        "${K}",
    ]
    args += ["postgres://me:third@db/shop", "--header", "Authorization: Bearer fourth"]
    env = {
        "DB_PASSWORD": "fifth",
        "ODD": "a1b2c3d4e5",
        "MODE": "production",
        "DATA": "/srv/data",
        "TOKEN": "${T}",
    }
    found = validated(McpServer, {"command": "npx", "args": args, "env": env}).secrets()
    assert found == {"first", "second", "third", "fourth", "Bearer fourth", "fifth", "a1b2c3d4e5"}
    headers = {"X-Api-Key": "sixth", "Authorization": "Bearer ${T}", "Accept": "application/json"}
    url = "https://site.test/s/Zk81hQ0pLm/mcp?key=${URL_TOKEN}"
    assert validated(McpServer, {"url": url, "headers": headers}).secrets() == {"sixth", "Zk81hQ0pLm"}
