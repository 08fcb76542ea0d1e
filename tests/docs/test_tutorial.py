"""Follows docs/tutorial.md on a real stack, and compares what happens with what the page shows.

In a `console` block, a line that starts with `$` is run, and the lines under it must be its output. A `chat` block
is a message that must arrive. Ids, times and paths may differ, and a line of `...` stands for any lines.
"""

import re
import shlex
import subprocess
from dataclasses import dataclass

from tests.support.model import Call
from tests.support.paths import ROOT
from tests.support.waiting import until

# What differs from one reader to the next, as a pattern and the word that takes its place.
_VARYING = [
    (r"[\w.-]+-worker-\w+", "WORKER"),
    (r"telegram:\d+|webhook:http://[\d.:]+/hook", "CHAT"),
    (r"/\S+/\.wakeline", "HOME"),
    (r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d(:\d\d\+00:?00)?", "TIME"),
    (r"\b[0-9a-f]{16}\b", "RUN"),
    (r"\b\d+\.\d\ds\b", "SECONDS"),
    (r"\*\*", ""),  # a chat shows it as bold text
    (r" +", " "),
]


@dataclass
class Step:
    command: str | None  # None for a message in the chat
    shown: str


def steps_of(page):
    for language, block in re.findall(r"^```(console|chat)\n(.*?)^```", page, re.MULTILINE | re.DOTALL):
        if language == "chat":
            yield Step(None, block)
            continue
        for part in re.split(r"^\$ ", block, flags=re.MULTILINE)[1:]:
            command, _, shown = part.partition("\n")
            yield Step(command, shown)


def stable_lines(text):
    for pattern, word in _VARYING:
        text = re.sub(pattern, word, text, flags=re.MULTILINE)
    return [line.strip() for line in text.strip().splitlines()]


def matches(shown, actual):
    pattern = ""
    for line in stable_lines(shown):
        pattern += r"(.*\n)*?" if line == "..." else re.escape(line) + "\n"
    return re.fullmatch(pattern, "".join(f"{line}\n" for line in stable_lines(actual))) is not None


class TutorialReader:
    """Does what the page says, with a webhook as the chat and a scripted model."""

    def __init__(self, wakeline, webhook, model):
        self._wakeline, self._webhook = wakeline, webhook
        self._messages_read = 0
        # The answers to `wakeline setup`: first only a chat, and later only a model.
        self._setup_answers = [f"\nwebhook\n{webhook.base}/hook\n", f"custom\n{model.url}\n\nsmall\n\n"]

        # The page's commands name the default home.
        wakeline.home = wakeline.home.rename(wakeline.user_home / ".wakeline")
        del wakeline.env["WAKELINE_HOME"]
        wakeline.env["LC_MESSAGES"] = "C"

        # To save time, files are checked more often. So are all jobs, since the shortest grace of any profile
        # sets the auditor's pace.
        wakeline.configure("sandbox: {runtime: host}\npulse: {tick: 0.2}")
        other_profile = wakeline.home / "profiles" / "other"
        other_profile.mkdir(parents=True)
        (other_profile / "config.yaml").write_text("audit: {grace: 20s}")

    def type(self, command):
        """Runs the command, and returns what it printed."""
        program, *arguments = shlex.split(command)
        if program == "deploy/up":  # it only installs, which has its own tests, and then runs this
            self._wakeline.up()
            return self._wakeline.log
        if program != "wakeline":
            return subprocess.check_output(["bash", "-c", command], env=self._wakeline.env, text=True)
        answers = self._setup_answers.pop(0) if arguments == ["setup"] else None
        done = self._wakeline(*arguments, input=answers, code=None)
        assert done.returncode == 0 or "Status failed" in stable_lines(done.stdout), done.stdout + done.stderr
        until(self._has_settled)
        return done.stdout

    def _has_settled(self):
        """A person types slowly enough for watchers to have their first check, and for messages to go out."""
        watchers = self._wakeline.store.watchers.of_queues(["default"])
        finished = [run for run in self._wakeline.runs() if run.finished]
        statuses = [delivery.status for run in finished for delivery in run.deliveries]
        return (
            all(watcher.baseline for watcher in watchers)
            and all(run.decided for run in finished)
            and "pending" not in statuses
        )

    def next_message(self):
        until(lambda: len(self._webhook.texts()) > self._messages_read, what="a message arrives")
        self._messages_read += 1
        return self._webhook.texts()[self._messages_read - 1]


def test_the_tutorial_shows_what_happens(wakeline, webhook, model):
    model.script(
        Call("echo", {"word": "hello"}),
        Call("read_file", {"path": "notes.txt"}),
        "Today you need to call the plumber.",
    )
    reader = TutorialReader(wakeline, webhook, model)
    differences = []
    for step in steps_of((ROOT / "docs" / "tutorial.md").read_text()):
        actual = reader.type(step.command) if step.command else reader.next_message()
        if not matches(step.shown, actual):
            differences.append(f"$ {step.command or '(the chat)'}\nShown:\n{step.shown}Actual:\n{actual}")
    assert not differences, "\n".join(differences)
    assert "Call the plumber" in model.results[0]


def test_the_chat_in_the_readme_is_taken_from_the_tutorial():
    """So the test above also shows that Wakeline really sends those words."""
    exchange = re.search(r"```text\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL)[1]
    tutorial = "\n".join(stable_lines((ROOT / "docs" / "tutorial.md").read_text()))
    for line in stable_lines(re.sub(r"^ *(Wakeline|You):", "", exchange, flags=re.MULTILINE)):
        assert line in tutorial
