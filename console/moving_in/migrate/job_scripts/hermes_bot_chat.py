"""Lets a wake that stands for Hermes's `bot-chat` go on only if the job before it had something to say.

If this prints nothing, no model is asked.
"""

import os
import re
from pathlib import Path

SILENT = re.compile(r"""\A\W*(SILENT|NO_REPLY)\W*\Z|\A\[SILENT\]|"wakeAgent":\s*false[^\n]*\Z|\A\Z""")


def main() -> None:
    for path in Path(os.environ["WAKELINE_INPUTS"]).glob("*/output"):
        if not SILENT.search(path.read_text(encoding="utf-8", errors="replace").strip()):
            print("The job has output for you.")
            return


if __name__ == "__main__":
    main()
