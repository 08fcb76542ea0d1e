"""Prints the checklist of a job that came from OpenClaw, for the job's agent.

Usage: openclaw_checklist.py FILE [--even-if-empty]. A relative FILE starts at this script's folder.
If the checklist has no tasks, nothing is printed, and so no model is asked. A missing one does not stop the run.
"""

import re
import sys
from pathlib import Path

# A heading, an empty item of a list, a code fence, or a sentence of the file that OpenClaw puts into a new workspace.
NO_TASK = re.compile(
    r"(#+(\s.*)?|[-*+]\s*(\[[ xX]?\])?|```[\w-]*"
    r"|Keep this file empty .*|Add tasks below when you want .*|- \[Heartbeat config\]\(.*\))?"
)


def has_tasks(checklist: str) -> bool:
    lines = re.sub(r"<!--.*?-->", "", checklist, flags=re.DOTALL).splitlines()
    return not all(NO_TASK.fullmatch(line.strip()) for line in lines)


def main() -> None:
    path = Path(__file__).parent / sys.argv[1]
    if not path.exists():
        print(f"There is no checklist in {path}.")
        return
    checklist = path.read_text(encoding="utf-8-sig", errors="replace")
    if has_tasks(checklist) or "--even-if-empty" in sys.argv:
        print(f"The checklist in {path}:\n\n{checklist}")


if __name__ == "__main__":
    main()
