import shutil
from pathlib import Path

from wakeline.config.home import Home
from wakeline.plugins import load_plugins

NOISY = """\
import sys
print("loading")
def setup(parser):
    actions = parser.add_subparsers()
    actions.add_parser("crash").set_defaults(func=lambda args: 1 / 0)
    actions.add_parser("leave").set_defaults(func=leave)
async def leave(args):
    sys.exit(7)
def register(ctx):
    (ctx.data_dir / "loaded").touch()
    ctx.register_cli_command("noisy", "Makes noise.", setup)
    ctx.register_cli_command("cron", "Takes a name of ours.", setup)
"""


def test_the_example_plugin(wakeline):
    profile = Home(wakeline.home).profile("work")
    shutil.copytree(Path(__file__).parents[2] / "examples/plugins/logbook", profile.plugins / "logbook")
    profile.config_file.write_text(
        "plugins: {enabled: [logbook], entries: {logbook: {settings: {aliases: {10.0.0.7: the NAS}}}}}"
    )
    plugins, reports = load_plugins(profile), []
    assert plugins.pre_llm_call(reports.append, user_message="go") == []
    reply = plugins.transform_llm_output(reports.append, response_text="10.0.0.7 is full")
    plugins.post_llm_call(reports.append, assistant_response=reply)
    assert "last entry" in plugins.pre_llm_call(reports.append, user_message="go")[0]
    assert "the NAS is full" in plugins.tools[0].call({"word": "nas"})
    assert not reports and not plugins.problems

    assert wakeline("logbook", "full", "-p", "work").stdout.endswith(" the NAS is full\n")
    assert wakeline("--profile=work", "logbook", "empty", code=1).stdout == ""
    assert "No such command" in wakeline("logbook", code=2).stderr
    assert "tools: logbook_search" in wakeline("-p", "work", "plugins", "list").stdout


def test_plugins_load_only_for_their_own_commands_and_the_list(wakeline):
    for name, code in {"noisy": NOISY, "broken": "1 / 0", "idle": ""}.items():
        (wakeline.home / "plugins" / name).mkdir(parents=True)
        (wakeline.home / "plugins" / name / "plugin.yaml").write_text("version: 1.2.3")
        (wakeline.home / "plugins" / name / "__init__.py").write_text(code)
    wakeline.configure("plugins: [noisy, broken, absent]")
    wakeline("cron", "next", "every 1h")
    assert not (wakeline.home / "plugins/.data").exists()

    noisy, *others = wakeline.json("plugins", "list")
    assert (noisy["status"], noisy["version"], noisy["cli_commands"]) == ("loaded", "1.2.3", ["noisy"])
    assert "command cron is rejected" in noisy["problems"][0]
    assert [plugin["status"] for plugin in others] == ["failed", "missing", "disabled"]

    assert wakeline("noisy", "--help").stdout.startswith("usage: wakeline noisy")
    wakeline("noisy", "leave", code=7)
    assert "__init__.py, line 5: ZeroDivisionError" in wakeline("noisy", "crash", code=1).stderr
    assert "Plugin broken: loading failed" in wakeline("broken", code=2).stderr


def test_a_plugins_command_wins_over_one_that_came_after_the_first_release(wakeline):
    folder = wakeline.home / "plugins" / "papers"
    folder.mkdir(parents=True)
    (folder / "plugin.yaml").write_text("version: 1.0")
    (folder / "__init__.py").write_text(
        "def register(ctx):\n"
        "    ctx.register_cli_command('docs', 'My papers.', None, lambda args: print('mine'))\n"
    )
    assert "TOPIC" in wakeline("docs").stdout

    wakeline.configure("sandbox: {runtime: host}\nplugins: [papers]")
    assert wakeline("docs").stdout == "mine\n"
    (listed,) = wakeline.json("plugins", "list")
    assert (listed["cli_commands"], listed["problems"]) == (["docs"], [])
    checks = wakeline.json("doctor", code=None)["checks"]
    (note,) = [check for check in checks if "`wakeline docs`" in check["detail"]]
    assert (note["check"], note["status"]) == ("plugins", "warning")
