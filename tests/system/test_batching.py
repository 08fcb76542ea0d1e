"""The scheduling policy of a worker is not passed on to the owner's programs."""

import json
import os
import sys

import pytest

from tests.support.deployment import PROGRAM
from tests.support.mcp_server import stdio_settings

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(sys.platform != "linux", reason="only Linux has the batch policy"),
]
SHOW_POLICY = f"{sys.executable} -c 'import os; print(os.sched_getscheduler(0))'"


def test_commands_and_mcp_servers_have_the_usual_policy(wakeline, model):
    tools = wakeline.folder / "tools"
    tools.write_text("first\n")
    servers = json.dumps({"shop": stdio_settings(tools)})
    wakeline.configure(f"{model.settings()}sandbox: {{runtime: host}}\nmcp_servers: {servers}")
    wakeline.up()
    assert int(wakeline.run_once("--command", SHOW_POLICY)["stdout"]) == os.SCHED_OTHER

    wakeline.run_once("Look.", job_id="prompt")
    worker = wakeline.child("worker")
    started = [child for child in worker.children(recursive=True) if str(tools) in child.cmdline()]
    assert {os.sched_getscheduler(child.pid) for child in started} == {os.SCHED_OTHER}
    assert os.sched_getscheduler(worker.pid) == os.SCHED_BATCH


def test_a_policy_that_the_owner_chose_stays(wakeline):
    wakeline.up("--batch", "0", PROGRAM, "up", program="chrt")
    assert int(wakeline.run_once("--command", SHOW_POLICY)["stdout"]) == os.SCHED_BATCH
