"""The `wakeline` command, with an agent that forgets its steps, and that takes any answer for a yes."""

import os
import sys

from console.main import main


def _break_the_agent():
    from worker.agent.journal import Journal
    from worker.agent.tool_guard import ToolGuard

    take_if, check = Journal.take_if, ToolGuard.check

    def take_only_the_script(journal, kind):
        step = take_if(journal, kind)
        journal._untaken.clear()
        return step

    def check_until_answered(guard, *call):
        if not any(question.kind == "tool" for question in guard._agent_input.run.questions):
            check(guard, *call)

    Journal.take_if, ToolGuard.check = take_only_the_script, check_until_answered


if __name__ == "__main__":
    if "worker" in sys.argv:
        _break_the_agent()
    # A worker that is up before the beat starts itself anew, and must come back broken too.
    execv = os.execv
    os.execv = lambda *_: execv(sys.executable, sys.orig_argv)
    main()
