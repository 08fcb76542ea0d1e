import asyncio
import gc
import os
import py_compile
import sys
import textwrap
from concurrent.futures import ThreadPoolExecutor
from threading import Event
from types import SimpleNamespace

import pytest

from tests.support.waiting import until
from wakeline.common.errors import BadInput, WakelineError
from wakeline.common.fields import validated
from wakeline.config.home import Home
from wakeline.config.plugin_settings import PluginSettings
from wakeline.llm.memory import FileMemory
from wakeline.plugins import load_plugins, loading

HELLO = "def register(ctx):\n    ctx.register_tool('hello', 'greet', {}, lambda args: 'hi')\n"


@pytest.fixture
def profile(tmp_path):
    return Home(tmp_path / "home").profile("default")


@pytest.fixture
def gate(monkeypatch):
    """A module that a plugin can import, to tell the test that it got there and wait for it."""
    gate = SimpleNamespace(reached=Event(), open=Event())
    monkeypatch.setitem(sys.modules, "gate", gate)
    yield gate
    gate.open.set()


def install(profile, more="", **plugins):
    profile.make_folders()
    for name, code in plugins.items():
        (profile.plugins / name).mkdir(exist_ok=True)
        (profile.plugins / name / "__init__.py").write_text(textwrap.dedent(code).lstrip())
    profile.config_file.write_text(f"plugins:\n  enabled: [{', '.join(plugins)}]\n  {more}\n")
    return profile


def registering(*lines):
    return "def register(ctx):\n" + "".join(f"    {line}\n" for line in lines)


def call(plugins, name="hello", **arguments):
    answer = next(tool for tool in plugins.tools if tool.name == name).call(arguments)
    return answer if isinstance(answer, str) else asyncio.run(answer)


@pytest.mark.parametrize(
    ("section", "active", "provider"),
    [
        ({"enabled": ["a", "b", "a"], "disabled": ["b"]}, ("a",), "file"),
        (["a", {"memory": {"provider": "deep"}}, "b"], ("a", "b"), "deep"),
        ({"enabled": "a, b", "memory": {"provider": "deep"}}, ("a", "b"), "deep"),
        ({"enabled": None, "entries": {"a": None, "b": {"llm": {}}}, "memory": {"provider": ""}}, (), "file"),
    ],
)
def test_both_forms_of_the_settings(section, active, provider):
    settings = validated(PluginSettings, section)
    assert (settings.active, settings.memory.provider) == (active, provider)


@pytest.mark.parametrize(
    ("section", "cause"),
    [
        ({"enable": ["a"]}, "Did you mean 'enabled'"),
        ({"enabled": ["../a"]}, "not a plugin's name"),
        ({"entries": {"a": {"setings": {}}}}, "Did you mean 'settings'"),
        ([{"a": {"x": 1}}], "neither a name"),
    ],
)
def test_wrong_settings_are_refused(section, cause):
    with pytest.raises(BadInput, match=cause):
        validated(PluginSettings, section)


def test_only_enabled_plugins_run(profile):
    install(profile, off="1 / 0", unnamed="1 / 0", folder=HELLO)
    (profile.plugins / "folder" / "plugin.yaml").write_text("name: greeter")
    profile.config_file.write_text("plugins: {enabled: [greeter, folder, off, unnamd], disabled: [off]}")
    plugins = load_plugins(profile)
    assert call(plugins) == "hi"
    (problem,) = plugins.problems
    assert problem.startswith("Plugin unnamd:") and "Did you mean 'unnamed'?" in problem


def test_edits_apply_without_a_restart(profile):
    code = """
        def register(ctx):
            def hello(args):
                from .words.hello import WORD
                return f"{WORD} {ctx.settings.get('to')} {ctx.env.get('END')}"
            ctx.register_tool("hello", "greet", {}, hello)
    """
    install(profile, a=code)
    words = profile.plugins / "a" / "words" / "hello.py"
    words.parent.mkdir()
    words.write_text("WORD = 'one'")
    first = load_plugins(profile)
    assert call(first) == "one None None" and load_plugins(profile) is first

    # Bytecode that Python itself would take for current.
    py_compile.compile(words)
    before = words.stat()
    words.write_text("WORD = 'two'")
    os.utime(words, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert call(load_plugins(profile)) == "two None None"
    profile.config_file.write_text("plugins: {enabled: [a], entries: {a: {settings: {to: you}}}}")
    assert call(load_plugins(profile)) == "two you None"
    profile.env_file.write_text("END=!")
    assert call(load_plugins(profile)) == "two you !" and "END" not in os.environ

    assert call(first) == "one None None"
    package = first.loaded["a"].host.package
    del first
    gc.collect()
    assert not [name for name in sys.modules if name.partition(".")[0] == package]


def test_two_profiles_share_nothing_and_each_loads_once(profile, monkeypatch):
    monkeypatch.setenv("OF_THE_PROCESS", "1")
    code = """
        from . import state
        def register(ctx):
            state.seen.append([ctx.profile_name, ctx.env["KEY"], "OF_THE_PROCESS" in ctx.env])
            with (ctx.data_dir / "loads").open("a") as file:
                file.write("x")
            ctx.register_tool("hello", "greet", {}, lambda args, **kwargs: state.seen)
    """
    both = [install(profile, a=code), install(profile.home.profile("work"), a=code)]
    for one in both:
        (one.plugins / "a" / "state.py").write_text("seen = []")
        one.env_file.write_text(f"KEY={one.name[0]}")
    with ThreadPoolExecutor(8) as pool:
        answers = list(pool.map(lambda one: call(load_plugins(one)), both * 4))
    assert answers == ['[["default", "d", true]]', '[["work", "w", false]]'] * 4
    assert [(one.plugins / ".data/a/loads").read_text() for one in both] == ["x", "x"]


def test_an_installed_plugin_is_found_without_a_restart(profile, tmp_path, monkeypatch):
    site = tmp_path / "site"
    site.mkdir()
    monkeypatch.syspath_prepend(site)
    install(profile).config_file.write_text("plugins: [packaged]")
    assert "nor installed" in load_plugins(profile).problems[0]
    (site / "packaged_plugin.py").write_text(HELLO)
    info = site / "packaged-1.0.dist-info"
    info.mkdir()
    (info / "METADATA").write_text("Name: packaged\nVersion: 1.0\n")
    (info / "entry_points.txt").write_text("[wakeline.plugins]\npackaged = packaged_plugin\n")
    assert call(load_plugins(profile)) == "hi"
    del sys.modules["packaged_plugin"]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("raise KeyError(ctx.env['TOKEN'])", "KeyError: '***'"),
        ("import sys; sys.exit(3)", "sys.exit(3)"),
        ("import no_such_package", "No module named 'no_such_package'"),
        ("def (", "SyntaxError"),
        ("import json; json.loads('{')", "JSONDecodeError"),
        ("ctx.register_tool('two words', 't', {}, print)", "is not a name"),
        ("ctx.register_tool('a', 't', {'parameters': {'type': 'string'}}, print)", "JSON Schema"),
        ("ctx.register_hook('pre_llm_call', 'text')", "is not a function"),
        ("ctx.register_memory_provider(object())", "needs a method `recall`"),
    ],
)
def test_a_broken_plugin_is_reported_and_leaves_nothing(profile, line, cause):
    install(profile, bad=registering("ctx.register_tool('half', 't', {}, print)", line), good=HELLO)
    profile.env_file.write_text("TOKEN=very-secret")
    plugins = load_plugins(profile)
    (problem,) = plugins.problems
    assert f"{profile.plugins}/bad/__init__.py, line 3" in problem and cause in problem
    assert [tool.name for tool in plugins.tools] == ["hello"]


def test_a_folder_needs_only_its_code(profile):
    install(profile, bare=HELLO)
    assert os.listdir(profile.plugins / "bare") == ["__init__.py"]
    plugins = load_plugins(profile)
    assert (list(plugins.loaded), plugins.problems) == (["bare"], ())


def test_an_incomplete_plugin_is_told_what_it_lacks(profile):
    install(profile, a="", b=HELLO, c=HELLO, d=HELLO)
    (profile.plugins / "b" / "plugin.yaml").symlink_to("moved.yaml")
    (profile.plugins / "c" / "__init__.py").unlink()
    (profile.plugins / "d" / "plugin.yaml").write_text("requires_env: [{name: ACME_KEY}]")
    causes = ("no register function", "plugin.yaml does not exist", "no __init__.py", "needs ACME_KEY")
    for cause, problem in zip(causes, load_plugins(profile).problems, strict=True):
        assert cause in problem


def test_a_failed_load_is_tried_again_later(profile, monkeypatch):
    install(profile, a=f"import arrives_later\n{HELLO}")
    assert load_plugins(profile).problems
    monkeypatch.setitem(sys.modules, "arrives_later", SimpleNamespace())
    assert load_plugins(profile).problems
    monkeypatch.setattr(loading, "RETRY_SECONDS", 0)
    assert call(load_plugins(profile)) == "hi"


def test_a_hanging_plugin_blocks_no_other_profile(profile, gate):
    install(profile, a=f"import gate; gate.reached.set(); gate.open.wait()\n{HELLO}")
    with ThreadPoolExecutor(1) as pool:
        hanging = pool.submit(load_plugins, profile)
        assert gate.reached.wait(60)
        assert call(load_plugins(install(profile.home.profile("work"), a=HELLO))) == "hi"
        assert not hanging.done()
        gate.open.set()
        assert call(hanging.result()) == "hi"


def test_a_hanging_plugin_is_left_out_until_it_has_loaded(profile, gate, monkeypatch):
    monkeypatch.setattr(loading, "LOAD_SECONDS", 0.05)
    install(profile, slow=f"import gate; gate.open.wait()\n{HELLO}", quick=HELLO.replace("hello", "other"))
    plugins = until(lambda: (found := load_plugins(profile)).tools and found)
    assert [tool.name for tool in plugins.tools] == ["other"] and "has not loaded" in plugins.problems[0]
    gate.open.set()
    until(lambda: len(load_plugins(profile).tools) == 2)


@pytest.mark.parametrize(
    ("name", "toolset"), [("terminal", "terminal"), ("mcp_a_b", "t"), ("hello", "greet")]
)
def test_shadowing_takes_override(profile, name, toolset):
    line = f"ctx.register_tool('{name}', '{toolset}', {{}}, lambda args: 'mine'"
    plugins = load_plugins(install(profile, a=HELLO, b=registering(f"{line})")))
    assert [tool.call({}) for tool in plugins.tools] == ["hi"]
    assert f"Plugin b: tool {name} is rejected" in plugins.problems[0]
    plugins = load_plugins(install(profile, a=HELLO, b=registering(f"{line}, override=True)")))
    assert call(plugins, name) == "mine" and not plugins.problems


def test_a_plugin_in_the_shape_of_hermes(profile):
    code = """
        import asyncio, json, sys
        SCHEMA = {"name": "add", "description": "Adds.", "parameters": {"properties": {"a": {}}}}
        loops = set()
        async def add(args, **kwargs):
            loops.add(asyncio.get_running_loop())
            return json.dumps([args["a"] + 1, len(loops)])
        async def leave(args, task_id):
            sys.exit(1)
        def register(ctx):
            ctx.register_tool(name="add", toolset="math", schema=SCHEMA, handler=add, check_fn=lambda: True,
                              is_async=True, emoji="+", description="", requires_env=[])
            ctx.register_tool("leave", "math", {}, leave)
            ctx.register_tool("checked", "math", {}, add, lambda: False)
            ctx.register_tool("keyed", "math", {}, add, requires_env=["ACME_KEY"])
            ctx.register_hook("on_session_end", print)
            ctx.register_platform(name="x")
            ctx.register_command("/Sum", print, description="Sums.")
    """
    plugins = load_plugins(install(profile, a=code))
    add, _ = plugins.tools
    assert (add.toolset, add.description) == ("math", "Adds.")
    assert add.schema == {"type": "object", "properties": {"a": {}}}
    assert call(plugins, "add", a=1) == "[2, 1]"
    with pytest.raises(WakelineError, match=r"line 8: it called sys.exit\(1\)"):
        call(plugins, "leave")
    assert call(plugins, "add", a=2) == "[3, 1]"
    causes = ("no hook 'on_session_end'", "no ctx.register_platform", "checked is left out", "needs ACME_KEY")
    for cause, problem in zip(causes, plugins.problems, strict=True):
        assert cause in problem
    assert list(plugins.chat_commands) == ["sum"]


def test_cancelling_a_call_cancels_an_async_handler(profile, gate):
    code = """
        import asyncio, gate
        async def wait(args):
            try:
                gate.reached.set()
                await asyncio.Event().wait()
            finally:
                gate.open.set()
        def register(ctx):
            ctx.register_tool("wait", "t", {}, wait)
    """

    async def cancel(answer):
        task = asyncio.ensure_future(answer)
        await asyncio.to_thread(gate.reached.wait, 60)
        task.cancel()

    asyncio.run(cancel(load_plugins(install(profile, a=code)).tools[0].call({})))
    assert gate.open.wait(60)


def test_hooks_get_what_they_accept_and_a_failure_stops_no_other(profile):
    code = """
        import sys
        async def later(user_message, is_first_turn, task_id):
            return {"context": f"{user_message} {is_first_turn}"}
        def register(ctx):
            for hook in ("pre_llm_call", "transform_llm_output", "post_llm_call"):
                ctx.register_hook(hook, lambda: sys.exit())
            ctx.register_hook("pre_llm_call", lambda conversation_history: conversation_history.append(1))
            ctx.register_hook("pre_llm_call", lambda **kw: f"{kw['model']} {kw['conversation_history']}")
            ctx.register_hook("pre_llm_call", later)
            ctx.register_hook("pre_llm_call", lambda: 7)
            for callback in (lambda: " ", lambda response_text: response_text.upper(), lambda: "late"):
                ctx.register_hook("transform_llm_output", callback)
            ctx.register_hook("post_llm_call", lambda assistant_response: (ctx.data_dir / assistant_response).touch())
    """
    plugins, reports = load_plugins(install(profile, a=code)), []
    added = plugins.pre_llm_call(reports.append, user_message="go", model="m", conversation_history=[])
    assert added == ["m []", "go True"]
    assert plugins.transform_llm_output(reports.append, response_text="done", model="m") == "DONE"
    plugins.post_llm_call(reports.append, assistant_response="seen", model="m")
    assert (profile.plugins / ".data/a/seen").exists()
    assert ["line 6: it called sys.exit()" in report for report in reports] == [True, False, True, True]
    assert "where text is expected" in reports[1]


def test_a_memory_provider_is_chosen_by_name(profile):
    code = """
        class Deep:
            name = "deep"
            async def recall(self, prompt): return f"about {prompt}"
            def add(self, target, content): raise OSError("down")
            replace = remove = add
        def register(ctx):
            ctx.register_memory_provider(Deep())
    """
    assert isinstance(load_plugins(install(profile, a=code)).memory(FileMemory(profile.memories)), FileMemory)
    memory = load_plugins(install(profile, "memory: {provider: deep}", a=code)).memory(
        FileMemory(profile.memories)
    )
    assert memory.recall("tea") == "about tea"
    with pytest.raises(WakelineError, match="line 4: OSError: down"):
        memory.add("user", "x")
    plugins = load_plugins(install(profile, "memory: {provider: deeep}", a=code))
    assert (
        isinstance(plugins.memory(FileMemory(profile.memories)), FileMemory)
        and "Did you mean 'deep'?" in plugins.problems[0]
    )
