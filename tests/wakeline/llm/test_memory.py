import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from wakeline.common.errors import BadInput, WakelineError
from wakeline.llm.memory import FileMemory
from worker.agent.toolsets.memory import memory_tools


@pytest.fixture
def memory(tmp_path):
    (tool,) = memory_tools(FileMemory(tmp_path))
    return lambda action, **arguments: tool.call({"action": action, **arguments})


def test_entries_are_added_replaced_and_removed(memory, tmp_path):
    assert FileMemory(tmp_path).recall("") == ""
    (tmp_path / "MEMORY.md").write_bytes("port 80\r\n § \r\nsee § 4\r\nof the law\r\n".encode("utf-8-sig"))
    memory("add", content="port 8080")
    assert "already" in memory("add", content="port 8080")
    memory("add", target="user", content="likes tea")
    memory("replace", old_text="port 80", content="port 443")
    assert (tmp_path / "MEMORY.md").read_text() == "port 443\n§\nsee § 4\nof the law\n§\nport 8080\n"
    memory("remove", old_text="law")
    recalled = FileMemory(tmp_path).recall("")
    assert "port 443\n§\nport 8080" in recalled and "likes tea" in recalled and "law" not in recalled


@pytest.mark.parametrize(
    ("action", "arguments", "cause"),
    [
        ("remove", {"old_text": "port"}, "2 entries contain"),
        ("remove", {"old_text": "tea"}, "no entry contains"),
        ("remove", {"old_text": " "}, "needs it"),
        ("replace", {"old_text": "port 1"}, "content: `replace` needs it"),
        ("add", {"content": "a\n§\nb"}, "one entry at a time"),
        ("add", {"content": "a", "target": "../x"}, "target"),
        ("add", {"content": "x" * 8000}, "limit is 8,000"),
    ],
)
def test_a_refused_change_leaves_the_file(memory, tmp_path, action, arguments, cause):
    (tmp_path / "MEMORY.md").write_text("port 1\n§\nport 2")
    with pytest.raises(WakelineError, match=cause):
        memory(action, **arguments)
    assert (tmp_path / "MEMORY.md").read_text() == "port 1\n§\nport 2"


def test_a_file_over_its_limit_is_cut_in_the_prompt_and_can_shrink(memory, tmp_path):
    (tmp_path / "USER.md").write_text("x" * 9000 + "\n§\nlast")
    recalled = FileMemory(tmp_path).recall("")
    assert len(recalled) < 4200 and "is cut here" in recalled
    memory("remove", target="user", old_text="last")
    assert (tmp_path / "USER.md").read_text() == "x" * 9000 + "\n"


def test_a_file_that_cannot_be_read_is_not_overwritten(memory, tmp_path):
    (tmp_path / "MEMORY.md").write_bytes(b"caf\xe9")
    with pytest.raises(BadInput, match="UTF-8"):
        memory("add", content="new")
    assert (tmp_path / "MEMORY.md").read_bytes() == b"caf\xe9"


def test_no_write_is_lost_between_threads_and_processes(tmp_path):
    code = (
        "import sys, pathlib; from wakeline.llm.memory import FileMemory; print(flush=True); input()\n"
        "for n in range(40): FileMemory(pathlib.Path(sys.argv[1])).add('memory', f'process {n}')"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with (
        subprocess.Popen([sys.executable, "-c", code, tmp_path], **pipes) as process,
        ThreadPoolExecutor(4) as pool,
    ):
        process.stdout.readline()
        writes = pool.map(lambda n: FileMemory(tmp_path).add("memory", f"thread {n}"), range(80))
        process.communicate(b"\n")
        list(writes)
    assert len((tmp_path / "MEMORY.md").read_text().split("\n§\n")) == 120
