"""The kinds of job, and what differs between them.

Code asks for a trait, as in `job.traits.uses_model`, and does not compare a kind's name. So a new kind is a row in
this table and a case in the worker's runner.
"""

from dataclasses import dataclass
from typing import Literal, get_args

# The kinds that users can make.
UserKind = Literal["prompt", "wake", "shell", "script", "message", "ping"]
# What a job's `kind` field holds. A `chat` job stands for one turn of a conversation, and only Wakeline makes those.
Kind = Literal[UserKind, "chat"]
# What a run does. A slash command is stored as a `chat` job that has a `command`, and is a kind of its own here.
Action = Kind | Literal["slash"]
# A worker has separate threads for each pool, so that no kind of work starves another.
Pool = Literal["commands", "agent", "chat", "messages"]


@dataclass(frozen=True, kw_only=True)
class KindTraits:
    pool: Pool
    # The job fields that say what it runs. The first is required.
    fields: tuple[str, ...] = ()
    label: str = ""  # what the dashboard's form calls it, if not by its name
    uses_model: bool = False
    uses_sandbox: bool = True  # its action may start commands
    runs_elsewhere: bool = False  # it has no action here, and only records what another machine reports
    sends_fixed_text: bool = False  # its output is a text that stands in the job
    in_conversation: bool = False  # it belongs to one chat, and an agent is shown what was said there
    answers_person: bool = False  # it is the reply to one message, so it has no stored job and no alerts
    is_wake: bool = False  # it takes a turn that nobody asked for, so it has a quota and a lifetime
    # A last line {"wakeAgent": false} in its output means that it has nothing to say.
    output_may_gate: bool = False

    # The defaults of the job fields with these names. They are written into a job when it is made.
    silent: bool = False
    timeout: float = 300
    format: Literal["text", "markdown"] = "text"
    dedup: str = "off"


_SCRIPT_FIELDS = ("script", "args", "interpreter")
_AGENT_FIELDS = (
    *_SCRIPT_FIELDS,
    "skills",
    "model",
    "reasoning",
    "ack_max_chars",
    "toolsets",
    "context_from",
    "budget",
    "manage_jobs",
    "may_ask",
    "require_approval",
)

KINDS: dict[Action, KindTraits] = {
    "prompt": KindTraits(
        pool="agent", fields=("prompt", *_AGENT_FIELDS), uses_model=True, timeout=600, format="markdown"
    ),
    "wake": KindTraits(
        pool="agent",
        fields=("note", "session", *_AGENT_FIELDS),
        uses_model=True,
        in_conversation=True,
        is_wake=True,
        timeout=600,
        format="markdown",
        dedup="24h",
    ),
    "shell": KindTraits(
        pool="commands", fields=("command", "shell", "container"), label="Command", silent=True
    ),
    "script": KindTraits(pool="commands", fields=_SCRIPT_FIELDS, output_may_gate=True, silent=True),
    "message": KindTraits(pool="messages", fields=("text",), uses_sandbox=False, sends_fixed_text=True),
    "ping": KindTraits(pool="messages", uses_sandbox=False, runs_elsewhere=True, silent=True, timeout=3600),
    "chat": KindTraits(
        pool="chat",
        uses_model=True,
        in_conversation=True,
        answers_person=True,
        timeout=600,
        format="markdown",
    ),
    "slash": KindTraits(
        pool="messages", uses_sandbox=False, in_conversation=True, answers_person=True, timeout=600
    ),
}
# The kinds that users can make, by the name that they write.
USER_KINDS: dict[str, KindTraits] = {name: KINDS[name] for name in get_args(UserKind)}
