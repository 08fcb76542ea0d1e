"""The fields of the job form: what each is called, and for which kinds of job it shows."""

from dataclasses import dataclass

from wakeline.model.kinds import USER_KINDS


@dataclass(frozen=True)
class Field:
    name: str
    label: str
    hint: str = ""
    example: str = ""
    lines: int = 1
    choices: tuple[tuple[str, str], ...] = ()
    code: bool = False
    only: tuple[str, ...] = ()  # kinds, for a field that USER_KINDS does not name

    @property
    def kinds(self) -> list[str]:
        """Empty if it is for all."""
        return list(self.only) or [kind for kind, traits in USER_KINDS.items() if self.name in traits.fields]


def _one_of(default: str, *others: str) -> tuple[tuple[str, str], ...]:
    return (("", default), *((word, word) for word in others))


_YES = (("", "no"), ("true", "yes"))
KINDS = {"shell": "Command", "script": "Script", "prompt": "Prompt", "message": "Message", "wake": "Wake"}
NAME = Field("name", "Name", example="Nightly backup")
ACTIONS = (
    Field("command", "Command", "It runs in bash.", "df -h /", lines=3, code=True),
    Field("prompt", "Prompt", "What the agent is to do.", "Summarise today's news on solar power.", lines=4),
    Field(
        "note", "Note", "What the agent is to do, as one more turn in the chat.", "Check the deploy.", lines=3
    ),
    Field("text", "Text", "It is sent as it is.", "Take out the bins.", lines=3),
    Field("script", "Script", "A name in scripts/, or a path. Before a prompt it is optional.", code=True),
    Field("args", "Arguments", "Quoted as in a shell.", code=True),
)
WHEN = (
    Field(
        "schedule",
        "Schedule",
        "Such as `every 2h`, `weekdays at 08:30`, `0 9 * * 1`, `in 30m` or `file PATH`.",
        code=True,
    ),
    Field("tz", "Time zone", "Such as `Europe/Berlin`.", "the profile's"),
)
SPEAKING = (
    Field(
        "deliver",
        "Deliver to",
        "Such as `telegram` or `webhook:URL`. Empty: only failures, to the home channel.",
        code=True,
    ),
    Field(
        "silent",
        "Speaks",
        choices=(
            ("", "With its output, if it has a target"),
            ("false", "With its output"),
            ("true", "Only when it fails"),
        ),
    ),
)
MORE = {
    "Success and alerts": (
        Field(
            "verify",
            "Verify with",
            "A command that runs afterwards. If it fails, the run fails.",
            "test -s backup.sql",
            lines=2,
            code=True,
        ),
        Field("pipefail", "A failing stage fails a pipeline", choices=_YES),
        Field("always_send", "A run with nothing to say fails", choices=_YES),
        Field("expect_every", "Alert if no success for", example="26h"),
        Field("alert_after", "Alert after failures in a row", example="the profile's, or 1"),
        Field("alert_to", "Send alerts to", example="the profile's, or where results go", code=True),
    ),
    "Failures and timing": (
        Field("timeout", "Timeout", example="5m; 10m for the agent"),
        Field("retries", "Retries", example="0"),
        Field("retry_delay", "First retry after", example="5s"),
        Field("pause_after", "Pause after failures", example="never; 5 for the agent"),
        Field("wait_for_outage", "Wait out an outage for", example="1h; 0 for no wait"),
        Field("overlap", "If the last run is not over", choices=_one_of("skip", "queue", "allow")),
        Field("catch_up", "Catch up after downtime", choices=_one_of("once", "skip", "all")),
        Field("until", "Expires", example="in 30d, a date, or never"),
        Field("max_fires", "End after this many runs, and say so"),
        Field("done", "End when it says that it is done", choices=_YES, only=("wake",)),
        Field("repeat", "End quietly after this many runs"),
    ),
    "Where it runs": (
        Field("cwd", "Folder", example="workspace/", code=True),
        Field("queue", "Queue", example="the profile's"),
        Field("runtime", "Runtime", choices=_one_of("as in config.yaml", "container", "host")),
        Field("shell", "Shell", example="/bin/bash", code=True),
        Field(
            "interpreter", "The script's interpreter", example="by its first line or its ending", code=True
        ),
        Field("image", "Image", example="the job image", code=True),
        Field("memory", "Memory", example="512m"),
        Field("cpus", "Cores"),
        Field("network", "Network", example="bridge"),
        Field("fresh", "A new container each run", choices=_YES),
        Field("keep_children", "Let daemons outlive it", choices=_YES),
        Field("env_allowlist", "Variables from .env", example="API_KEY, REGION", code=True),
        Field("env", "Variables", "NAME=VALUE, one a line.", lines=3, code=True),
        Field("mounts", "Mounts", "SOURCE[:TARGET][:rw], one a line.", lines=2, code=True),
    ),
    "The agent": (
        Field("model", "Model", example="the profile's"),
        Field("session", "Conversation in Hermes or OpenClaw", example="the chat's", code=True),
        Field("skills", "Skills", example="with commas"),
        Field("toolsets", "Toolsets", example="with commas, or none"),
        Field("context_from", "Last output of", example="jobs, or self"),
        Field("budget", "Budget", example="run_tokens=20000, daily_cost=1", code=True),
        Field(
            "manage_jobs", "May manage jobs", choices=(("", "by default"), ("true", "yes"), ("false", "no"))
        ),
    ),
    "Messages and notes": (
        Field("dedup", "Hold back repeats", example="off, change, or 24h"),
        Field("quiet_hours", "Quiet hours", example="22:00-08:00"),
        Field("urgent", "Speak in quiet hours", choices=_YES),
        Field("format", "Format", choices=_one_of("by its kind", "text", "markdown")),
        Field("description", "Description", lines=2),
    ),
}
FIELDS = (NAME, *ACTIONS, *WHEN, *SPEAKING, *(field for group in MORE.values() for field in group))
