"""The agent's own tools, in both runtimes."""

import pytest

from tests.support.engine import TEST_IMAGE, require_engine
from tests.support.model import Call
from wakeline.common.errors import BadInput

DEFAULT = ["terminal", "read_file", "write_file", "web_fetch", "skills_list", "skill_view", "memory"]


@pytest.fixture(params=["host", "container"])
def runtime(request, agent):
    if request.param == "container":
        require_engine()
        agent.configure(runtime=f"container, image: '{TEST_IMAGE}'")
    return request.param


@pytest.mark.parametrize(
    ("settings", "fields", "tools"),
    [
        ("", {}, [*DEFAULT, "attach"]),
        ("", {"toolsets": ["file"]}, ["read_file", "write_file", "attach"]),
        ("", {"toolsets": []}, []),
        ("", {"toolsets": ["cronjob"]}, []),
        ("", {"manage_jobs": True}, [*DEFAULT, "cronjob", "attach"]),
        ("agent: {toolsets: web}", {}, ["web_fetch"]),
        ("agent: {manage_jobs: true}", {"toolsets": "cronjob"}, ["cronjob"]),
    ],
)
def test_toolsets_narrow_the_tools(agent, model, settings, fields, tools):
    agent.configure(settings)
    agent.create(**fields)
    agent.run("done")
    assert model.requests[0].tools == tools


def test_a_wrong_call_is_told_to_the_model_and_runs_nothing(rig, agent, model):
    agent.create(toolsets="file")
    calls = [
        Call("terminal", {"command": "touch ran"}),
        Call("read_file", "{not json"),
        Call("read_file", {"pth": "x"}),
    ]
    run = agent.run(*calls, "gave up")
    assert model.results == [
        "Error: there is no tool 'terminal'",
        "Error: the arguments are not a JSON object. Call it again.",
        "Error: pth: there is no such field. Did you mean 'path'?",
    ]
    assert (run.status, [call.ok for call in run.tool_calls]) == ("succeeded", [False] * 3)
    assert not (rig.profile.workspace / "ran").exists()


def test_files_and_the_terminal_share_the_jobs_folder_and_no_secret_reaches_the_model(
    rig, agent, model, runtime
):
    rig.profile.env_file.write_text("GIVEN_TOKEN=given-12345\nOTHER_TOKEN=other-12345")
    agent.create(env_allowlist="GIVEN_TOKEN")
    content = "第一行 '$(x)' %s\n" * 10_000
    agent.run(
        Call("write_file", {"path": "a b/-n.txt", "content": content}),
        Call("write_file", {"path": "a b/-n.txt", "content": "end", "append": True}),
        Call("read_file", {"path": "a b/-n.txt", "offset": 10_000}),
        Call("terminal", {"command": "wc -l < 'a b/-n.txt'; echo $GIVEN_TOKEN.$OTHER_TOKEN. >&2; exit 3"}),
        Call("terminal", {"command": "yes", "timeout": 0.5}),
        Call("read_file", {"path": str(rig.profile.env_file)}),
        Call("terminal", {"command": "ln -s ../.env link"}),
        Call("read_file", {"path": "link"}),
        Call("write_file", {"path": "../config.yaml", "content": "broken"}),
        "done",
    )
    _, _, read, counted, flood, direct, _, linked, escaped = model.results
    assert (rig.profile.workspace / "a b" / "-n.txt").read_text() == content + "end"
    assert read == "第一行 '$(x)' %s\nend"
    assert counted.strip() == "10000\nstderr:\n***..\n[exit code 3]"
    assert flood.endswith("[timed out after 0.5 s]") and len(flood) < 31_000
    assert all(answer.startswith("Error: ") for answer in (direct, linked, escaped))
    assert "-12345" not in model.requests[-1].text and rig.profile.config_file.read_text() != "broken"


def test_the_agents_commands_never_share_a_container_with_the_owners(rig, agent, model):
    require_engine()
    agent.configure(runtime=f"container, image: '{TEST_IMAGE}'")
    (rig.profile.scripts / "where.sh").write_text("cat /etc/hostname")
    agent.create(script="where.sh")
    where = Call("terminal", {"command": "cat /etc/hostname"})
    run = agent.run(where, where, "done")
    first, second = (result.split()[0] for result in model.results)
    assert first == second != run.stdout.strip()


def test_what_one_run_remembers_the_next_is_told(agent, model):
    agent.create()
    agent.run(
        Call("memory", {"action": "add", "target": "memory", "content": "The NAS is called tank."}), "done"
    )
    agent.run("done")
    assert "The NAS is called tank." in model.requests[-1].said("system")[0]


def test_web_fetch_reaches_a_private_address_only_if_it_is_allowed(agent, model):
    agent.create()
    fetch = Call("web_fetch", {"url": f"{model.url}/models"})
    agent.run(fetch, "done")
    assert "agent.private_addresses" in model.results[0]
    agent.configure("agent: {private_addresses: [127.0.0.1]}")
    agent.run(fetch, "done")
    assert '"small"' in model.results[0]


def test_a_prompt_job_follows_no_link_out_of_the_workspace(rig, agent, tmp_path):
    folder = rig.profile.workspace / "sub"
    folder.mkdir()
    agent.create(cwd="sub")
    folder.rmdir()
    folder.symlink_to(tmp_path)
    assert "is a link out of the workspace" in agent.run("done").reason
    with pytest.raises(BadInput, match="is a link out of the workspace"):
        agent.create(id="new", cwd="sub")
