"""The fields of a job. jobs.py has the rules that hold between them.

Each field is described once, here, with `job_field`. The command line's flags, the dashboard's form, the API's schema,
the `cronjob` tool and docs/reference/fields.md are all made from these descriptions.
"""

from typing import Annotated, Any, Literal

from pydantic import AwareDatetime, Field

from wakeline.common.fields import Fields, Flag, Listed, NotBool, Seconds, Split, Word, Words
from wakeline.model.field_specs import FieldGroup, job_field
from wakeline.model.field_types import (
    YEAR,
    Approval,
    ContainerName,
    Count,
    Cpus,
    Dedup,
    Image,
    JobBudget,
    JobId,
    LockName,
    Long,
    Memory,
    Name,
    Network,
    QueueName,
    RuntimeName,
    Session,
    Short,
    Tags,
    UserName,
    Value,
    Variable,
)
from wakeline.model.kinds import Kind, UserKind
from wakeline.model.params import Params
from wakeline.model.quiet_hours import ActiveHours, QuietHours
from wakeline.model.reach_rules import Barred, Derived, Inherits, Sets
from wakeline.model.reasoning import Reasoning
from wakeline.model.targets import TargetList
from wakeline.schedules import Schedule

MAX_ITEMS = 256

Variables = Annotated[dict[Variable, Value], Field(max_length=MAX_ITEMS)]


class Until(Fields):
    """The ways in which a job ends by itself."""

    expires: AwareDatetime | Literal["never"] | None = job_field(
        "The time at which the job expires, or `never`.",
        default=None,
        group=FieldGroup.FAILURES,
        reach=Sets(),
    )
    max_fires: Count | None = job_field(
        "End the job after this many runs, and say so in its chat.",
        default=None,
        group=FieldGroup.FAILURES,
        reach=Sets(),
        label="Most runs",
    )
    done: Flag = job_field(
        "End a wake when its agent responds `done`.",
        default=False,
        group=FieldGroup.FAILURES,
        reach=Sets(),
        label="End when it is done",
    )


class Origin(Fields):
    """The chat that a job came from."""

    platform: Annotated[Short, Word]
    chat_id: Short
    thread_id: Short | None = None

    @property
    def target(self) -> str:
        return ":".join(part for part in (self.platform, self.chat_id, self.thread_id) if part)


class JobFields(Fields):
    """A job is stored without its defaults, so a default here must never change."""

    id: JobId = job_field(
        "What commands call the job: up to 64 letters, digits, `.`, `-` and `_`.",
        details="In a job file the default is derived from the name, or else from the whole entry.",
        default_text="a random one",
        group=FieldGroup.IDENTITY,
        reach=Sets(),
    )
    name: Name = job_field(
        "What lists and alerts call the job.",
        details="It is one line. Commands accept it in place of the id if no other job has the same name.",
        default_text="the id if you gave one, else the start of the action",
        group=FieldGroup.IDENTITY,
        reach=Sets(),
        everyday=True,
        example="Nightly backup",
    )
    description: Long | None = job_field(
        "A note for the job's owner. It has no effect.",
        default=None,
        group=FieldGroup.MESSAGES,
        reach=Sets(),
        lines=2,
    )
    tags: Tags = job_field(
        "Words by which jobs are listed and paused together, such as `backup`.",
        details="See [Tags](../jobs.md#tags).",
        default=(),
        group=FieldGroup.MESSAGES,
        reach=Sets(in_tool=False),
        flag_alias="--tag",
        metavar="TAG",
    )
    kind: Annotated[Kind, Word] = job_field(
        "The kind of action that the job runs.",
        default_text="it follows from the other fields",
        group=FieldGroup.ACTION,
        reach=Sets(),
        written_as=UserKind,
        metavar="KIND",
    )
    schedule: Schedule = job_field(
        "When it runs, such as `every 2h`, `weekdays at 08:30`, `0 9 * * 1-5`, `in 30m`, `file PATH`, "
        "`after JOB` or `manual`.",
        details="It is required. See [Schedules](../schedules.md), [Watchers](../watchers.md) and "
        "[Chains](../chains.md).",
        group=FieldGroup.TIME,
        reach=Sets(),  # each kind of trigger has a rule of its own in reach.py
        written_as=str | dict[str, Any],
        example="every 2h",
        monospace=True,
    )
    tz: str = job_field(
        "The time zone of its schedule, such as `Europe/Berlin`.",
        details="It is fixed when the job is made, so a later change of the profile's `timezone` does not "
        "move the job.",
        default_text="the profile's",
        group=FieldGroup.TIME,
        reach=Sets(defaults_to_makers=True),
        everyday=True,
        label="Time zone",
        metavar="ZONE",
    )
    active_hours: ActiveHours = job_field(
        "The part of the day in which it may run, such as `08:00-22:00`. Outside it, only a run by hand starts.",
        details="The times are in the job's zone, and the end is not included. "
        "A watcher's change, a retry and a late run wait for the next start.",
        default=None,
        default_text="all day",
        group=FieldGroup.TIME,
        reach=Sets(),
        metavar="SPAN",
    )
    jitter: Annotated[Seconds, Field(le=12 * 3600)] = job_field(
        "Delay each run by up to this long, such as `5m`, so that jobs with one schedule do not start together.",
        details="The delay follows from the job's id, so it is always the same. It can be 12 hours at most.",
        default=0,
        group=FieldGroup.TIME,
        reach=Sets(),
    )

    command: Long | Annotated[tuple[Long, ...], Field(max_length=MAX_ITEMS)] | None = job_field(
        "A command, which runs in bash.",
        details="Given as a list of words, it runs with no shell.",
        default=None,
        group=FieldGroup.ACTION,
        reach=Sets(),
        everyday=True,
        written_as=str | list[str],
        metavar="CMD",
        example="df -h /",
        lines=3,
        monospace=True,
    )
    shell: Short | None = job_field(
        "The shell that runs `command` and `verify`.",
        default=None,
        default_text="`/bin/bash`",
        group=FieldGroup.SANDBOX,
        reach=Sets(),
        metavar="PATH",
        monospace=True,
    )
    script: Short | None = job_field(
        "A script to run: a name in the profile's `scripts/` folder, or a path. "
        "With a prompt it is optional, and runs first.",
        details="A script outside `scripts/` must lie in an allowed folder. "
        "Before a prompt, its output joins the prompt. "
        'If it prints nothing, or its last line is `{"wakeAgent": false}`, no model is asked.',
        default=None,
        group=FieldGroup.ACTION,
        reach=Sets(),
        everyday=True,
        metavar="PATH",
        monospace=True,
    )
    args: Annotated[tuple[Long, ...], Listed, Field(max_length=MAX_ITEMS)] = job_field(
        "The script's arguments.",
        default=(),
        group=FieldGroup.ACTION,
        reach=Sets(),
        label="Arguments",
        flag_alias="--arg",
        metavar="TEXT",
        split_at_commas=False,
        monospace=True,
    )
    interpreter: Short | None = job_field(
        "The program that runs `script`, whatever its `#!` line says.",
        details="If a script has no run bit or no `#!` line, `.py` goes to Python, and `.sh` and `.bash` to "
        "bash.",
        default=None,
        default_text="by its first line or its ending",
        group=FieldGroup.SANDBOX,
        reach=Sets(in_tool=False),
        metavar="PATH",
        monospace=True,
    )
    text: Long | None = job_field(
        "A fixed message to send, such as a reminder.",
        default=None,
        group=FieldGroup.ACTION,
        reach=Sets(),
        everyday=True,
        example="Take out the bins.",
        lines=3,
    )

    prompt: Long | None = job_field(
        "What the agent is to do.",
        details="It may be left out if `skills` says it all. See [Prompt jobs](../agent.md).",
        default=None,
        group=FieldGroup.ACTION,
        reach=Sets(),
        example="Summarise today's news on solar power.",
        lines=4,
    )
    note: Long | None = job_field(
        "What the agent is to do in a wake, which is one more turn in the chat that `deliver` names.",
        details="See [Wakes](../wakes.md).",
        default=None,
        group=FieldGroup.ACTION,
        reach=Sets(),
        example="Check the deploy.",
        lines=3,
    )
    session: Session | None = job_field(
        "The conversation in Hermes or OpenClaw that a wake continues.",
        details="See [Keeping your own agent](../own-agent.md).",
        default=None,
        default_text="the chat's",
        group=FieldGroup.AGENT,
        reach=Barred("model", unless_makers=True),
        metavar="ID",
        monospace=True,
    )
    skills: Annotated[tuple[Short, ...], Listed, Field(max_length=32)] = job_field(
        "Skills whose text is put before the prompt.",
        details="A missing skill fails the run.",
        default=(),
        group=FieldGroup.AGENT,
        reach=Sets(),
        flag_alias="--skill",
    )
    model: Short | None = job_field(
        "A model on the profile's server, or the name of one of the profile's fallbacks.",
        default=None,
        default_text="the profile's",
        group=FieldGroup.AGENT,
        reach=Sets(),
        metavar="NAME",
    )
    reasoning: Reasoning | None = job_field(
        "How hard the model thinks before it replies. More effort takes more time and tokens.",
        default=None,
        default_text="`model.reasoning`, or else the model's own",
        group=FieldGroup.AGENT,
        reach=Inherits("model"),
    )
    toolsets: Words | None = job_field(
        "The only toolsets that the agent gets. An empty list gives it none.",
        details="As a flag, that is `--toolsets ''`. [Prompt jobs](../agent.md) lists the toolsets.",
        default=None,
        default_text="`agent.toolsets`, or else all",
        group=FieldGroup.AGENT,
        reach=Sets(),
    )
    context_from: Annotated[tuple[Short, ...], Listed, Field(max_length=16)] = job_field(
        "The ids of jobs whose last output joins the prompt. `self` is this job.",
        details="Silent and failed runs are passed over.",
        default=(),
        group=FieldGroup.AGENT,
        reach=Sets(),
        written_as=list[str] | str,
        label="Last output of",
        metavar="JOB",
    )
    budget: JobBudget | None = job_field(
        "Limits on what the agent spends: `run_tokens`, `run_cost`, `daily_tokens`, `daily_cost`, "
        "`monthly_tokens` and `monthly_cost`.",
        details="An amount alone, such as `50k` or `$0.50`, limits one run. "
        "The daily and monthly limits also count the jobs that this job made.",
        default=None,
        group=FieldGroup.AGENT,
        reach=Inherits("model"),
        written_as=str | int | dict[str, Any],
        metavar="NAME=N",
        repeatable=True,
        monospace=True,
    )
    manage_jobs: Flag | None = job_field(
        "Give the agent the `cronjob` tool, with which it makes and changes jobs.",
        default=None,
        default_text="as `agent.manage_jobs` says",
        group=FieldGroup.AGENT,
        reach=Barred(None),  # its effect depends on `made_by` and on the profile
        label="May manage jobs",
    )
    made_by: JobId | None = job_field(
        "The job whose agent made this one, or changed it last.",
        default=None,
        group=FieldGroup.ORIGIN,
        reach=Derived(),
    )
    made_env: Variables = job_field(
        "The variables in `env` that the agent of `made_by` wrote. Any other may be a secret of the owner's.",
        default={},
        group=FieldGroup.ORIGIN,
        reach=Derived(),
    )
    came_from: Literal["hermes", "openclaw"] | None = job_field(
        "The agent that the job was migrated from, which may pause it and change its times.",
        details="See [Migrated jobs](../agent.md#migrated-jobs).",
        default=None,
        group=FieldGroup.ORIGIN,
        reach=Barred(None),  # migrated_jobs.py has the rules
    )

    cwd: Short | None = job_field(
        "The folder that it runs in.",
        details="With links and `..` resolved, it must lie in your home folder, `/tmp`, the Wakeline home "
        "or `sandbox.allowed_dirs`. "
        "A relative path starts at `workspace/` in a file, and at the current folder in a flag.",
        default=None,
        default_text="`workspace/`",
        group=FieldGroup.SANDBOX,
        reach=Sets(defaults_to_makers=True),
        everyday=True,
        label="Folder",
        metavar="DIR",
        monospace=True,
    )
    env: Variables = job_field(
        "Environment variables for its commands. The values are taken literally.",
        default={},
        group=FieldGroup.SANDBOX,
        reach=Sets(defaults_to_makers=True),
        everyday=True,
        written_as=dict[str, str],
        label="Variables",
        metavar="NAME=VALUE",
        repeatable=True,
        lines=3,
        monospace=True,
    )
    params: Params = job_field(
        "Values that a run by hand can be given, each as `NAME`, `NAME=DEFAULT` or `NAME[A|B]=DEFAULT`. "
        "Commands get them as `$WAKELINE_PARAM_NAME`.",
        details="In a file it can also be a mapping. See [Parameters](../chains.md#parameters).",
        default={},
        group=FieldGroup.SANDBOX,
        reach=Barred(unless_makers=True),
        written_as=dict[str, Any] | list[str],
        label="Parameters",
        flag_alias="--param",
        metavar="NAME[=DEFAULT]",
        repeatable=True,
        lines=2,
        monospace=True,
    )
    env_allowlist: Annotated[tuple[Variable, ...], Split, Field(max_length=MAX_ITEMS)] = job_field(
        "The names of variables to pass on from the profile's `.env`, or else from the worker.",
        details="A missing one brings a warning, unless it belongs to a login session, as `SSH_AUTH_SOCK` "
        "and proxies do.",
        default=(),
        group=FieldGroup.SANDBOX,
        reach=Sets(defaults_to_makers=True),
        label="Variables from .env",
        monospace=True,
    )
    timeout: Annotated[Seconds, Field(ge=0.1, le=30 * 86400)] = job_field(
        "How long an attempt may take before all its processes are stopped.",
        details="It covers the script, the agent and `verify` together, and can be 30 days at most. "
        "For a ping job it is how long after a slot, or after `/start`, the report may come.",
        default_text="5m; 10m for a prompt job or a wake; 1h for a ping",
        group=FieldGroup.FAILURES,
        reach=Sets(),
        everyday=True,
    )
    keep_children: Flag = job_field(
        "On the host, let a daemon that the command starts outlive the run.",
        details="A timeout or a cancel still stops it.",
        default=False,
        group=FieldGroup.SANDBOX,
        reach=Barred("sandbox", unless_makers=True),
        label="Let daemons outlive it",
    )

    runtime: RuntimeName | None = job_field(
        "Whether its commands run in a `container` or directly on the `host`.",
        details="Where the default is `container`, `host` needs `sandbox.allow_host`. "
        "A host job that asks for a container's limits is refused. See [Sandbox](../sandbox.md).",
        default=None,
        default_text="as `sandbox.runtime` says",
        group=FieldGroup.SANDBOX,
        reach=Sets(defaults_to_makers=True),
    )
    container: ContainerName | None = job_field(
        "An existing container to run `command` in: its name, or a compose `project/service`.",
        details="`sandbox.allow_exec` must list it. See [Other containers](../containers.md).",
        default=None,
        group=FieldGroup.SANDBOX,
        reach=Sets(),  # only one that `agent.allow.containers` lists
        label="Existing container",
        metavar="NAME",
        monospace=True,
    )
    user: UserName | None = job_field(
        "The user that it runs as in a container: `UID[:GID]`, `root`, or in an existing container any name.",
        details="In a container that Wakeline starts, `root` needs `sandbox.allow_root`.",
        default=None,
        default_text="`sandbox.user`, or an existing container's own",
        group=FieldGroup.SANDBOX,
        reach=Inherits("container"),
        metavar="USER",
        monospace=True,
    )
    image: Image | None = job_field(
        "The container's image.",
        default=None,
        default_text="`sandbox.image`, or else the job image",
        group=FieldGroup.SANDBOX,
        reach=Inherits("container"),
        metavar="IMAGE",
        monospace=True,
    )
    mounts: Annotated[tuple[Short, ...], Listed, Field(max_length=32)] = job_field(
        "More folders or files for the container, each as `SRC[:DST][:rw]`, or a named volume as "
        "`volume:NAME:DST[:rw]`. Without `:rw` it is read-only.",
        default=(),
        group=FieldGroup.SANDBOX,
        reach=Sets(defaults_to_makers=True),
        flag_alias="--mount",
        metavar="MOUNT",
        split_at_commas=False,
        lines=2,
        monospace=True,
    )
    memory: Memory | None = job_field(
        "The container's memory limit, such as `1g`.",
        default=None,
        default_text="`sandbox.memory`",
        group=FieldGroup.SANDBOX,
        reach=Inherits("container"),
    )
    cpus: Cpus | None = job_field(
        "How many cores the container may use, such as `0.5`.",
        default=None,
        default_text="`sandbox.cpus`",
        group=FieldGroup.SANDBOX,
        reach=Inherits("container"),
        label="Cores",
    )
    network: Network = job_field(
        "The container's network: `bridge`, `none`, `host` or the name of a Docker network.",
        default="bridge",
        group=FieldGroup.SANDBOX,
        reach=Inherits("container"),
        metavar="NAME",
    )
    fresh: Flag = job_field(
        "Give each run a container that no other run has used or will use.",
        default=False,
        group=FieldGroup.SANDBOX,
        reach=Inherits(None),
        label="A new container each run",
    )
    queue: QueueName = job_field(
        "Which workers run it: `default` (the home's machine), `any`, or the name of a machine or a group.",
        details="See [More machines](../machines.md).",
        default="default",
        default_text="the profile's `default_queue`",
        group=FieldGroup.SANDBOX,
        reach=Inherits(),
        metavar="NAME",
    )

    overlap: Annotated[Literal["skip", "queue", "allow"], Word] = job_field(
        "What happens when a run is due while the last one is unfinished: `skip` it, `queue` it, or `allow` "
        "both.",
        details="With `queue`, one run waits and further ones are skipped. "
        "With `allow`, up to 1,000 can be unfinished.",
        default="skip",
        group=FieldGroup.FAILURES,
        reach=Sets(),
        label="If the last run is not over",
    )
    lock: LockName | None = job_field(
        "A name, such as `disk`. Of all the jobs that have it, one runs at a time, and the others wait in order.",
        details="The setting `locks` allows more. See [Locks](../chains.md#locks).",
        default=None,
        group=FieldGroup.FAILURES,
        reach=Barred(unless_makers=True),
        metavar="NAME",
    )
    catch_up: Annotated[Literal["once", "skip", "all"], Word] = job_field(
        "What happens to the runs that were missed during downtime: run `once`, `skip` them, or run `all`.",
        details="With `skip`, a run counts as missed when it is more than 10 s late. "
        "`all` runs the latest 100, in order.",
        default="once",
        group=FieldGroup.FAILURES,
        reach=Sets(),
        label="Catch up after downtime",
    )
    retries: Annotated[int, NotBool, Field(ge=0, le=100)] = job_field(
        "How many more attempts a run gets after a failure, a timeout or a lost worker.",
        details="It can be 100 at most.",
        default=0,
        group=FieldGroup.FAILURES,
        reach=Sets(),
    )
    retry_delay: Annotated[Seconds, Field(le=3600)] = job_field(
        "The wait before the first retry. It doubles each time, up to an hour.",
        default=5,
        group=FieldGroup.FAILURES,
        reach=Sets(in_tool=False),
        label="First retry after",
    )
    pause_after: Annotated[int, NotBool, Field(ge=0, le=10**6)] | None = job_field(
        "Pause the job after this many failed runs in a row, and say so. 0 means never.",
        default=None,
        default_text="5 for a prompt job or a wake, else 0",
        group=FieldGroup.FAILURES,
        reach=Sets(in_tool=False),
        label="Pause after failures",
    )
    repeat: Count | None = job_field(
        "Complete the job after this many runs, without a message.",
        details="Skipped runs and runs by hand do not count.",
        default=None,
        group=FieldGroup.FAILURES,
        reach=Sets(),
        label="End quietly after this many runs",
    )
    until: Until = job_field(
        "When the job expires, which its chat is told: a time such as `in 30d`, a date, `never`, or for a "
        "wake `done`.",
        details="It can also be a mapping of the parts that follow, such as `{expires: in 340d, max_fires: "
        "100}`.",
        default=Until(),
        group=FieldGroup.FAILURES,
        reach=Sets(),
        written_as=str | dict[str, Any],
        label="Expires",
        metavar="WHEN",
    )
    wait_for_outage: Annotated[Seconds, Field(le=30 * 86400)] = job_field(
        "How long a scheduled run waits for a model or a Docker engine that is down. 0 means no wait.",
        details="After that the run fails, which does not count towards `pause_after`.",
        default=3600,
        group=FieldGroup.FAILURES,
        reach=Sets(),
        label="Wait out an outage for",
    )

    approval: Approval = job_field(
        "Ask before each run, and wait for the answer: `true`, or the text of the question.",
        details="See [Asking first](../approvals.md).",
        default=False,
        group=FieldGroup.ASKING,
        reach=Inherits(),
        written_as=bool | str,
        label="Ask before each run",
        metavar="QUESTION",
        example="true, or the question",
    )
    may_ask: Flag = job_field(
        "Give the agent the `ask` tool, with which it asks you a question and waits for the answer.",
        default=False,
        group=FieldGroup.ASKING,
        reach=Sets(),
        label="The agent may ask",
    )
    require_approval: Annotated[Words, Field(max_length=MAX_ITEMS)] = job_field(
        "Tools or toolsets whose calls wait for your approval, such as `terminal` or `mcp_github_*`.",
        details="Those in `agent.require_approval` wait too.",
        default=(),
        group=FieldGroup.ASKING,
        reach=Inherits("model"),
        label="Tools that need approval",
        metavar="TOOL",
    )
    approval_timeout: Annotated[Seconds, Field(ge=1, le=YEAR)] = job_field(
        "How long a question waits for its answer. After that the answer is no.",
        default=86400,
        default_text="24h",
        group=FieldGroup.ASKING,
        reach=Inherits(None),
        label="Wait for an answer for",
    )

    expect_every: Annotated[Seconds, Field(ge=1, le=10 * YEAR)] | None = job_field(
        "Alert if no run has succeeded for this long, whatever the cause.",
        details="Make it longer than the longest gap in the schedule: a job that runs on weekdays needs "
        "more than `3d`.",
        default=None,
        group=FieldGroup.SUCCESS,
        reach=Sets(),
        label="Alert if no success for",
        example="26h",
    )
    verify: Long | None = job_field(
        "A command that runs after the action. If it fails, the run fails.",
        details="It has the job's folder, variables and sandbox. "
        "What it prints is added to the run's `stderr`.",
        default=None,
        group=FieldGroup.SUCCESS,
        reach=Sets(),
        label="Verify with",
        metavar="CMD",
        example="test -s backup.sql",
        lines=2,
        monospace=True,
    )
    pipefail: Flag = job_field(
        "Fail a pipeline if any of its stages fails, and not only the last.",
        details="It needs bash, zsh, ksh, mksh or ash. A job in which it cannot apply is refused.",
        default=False,
        group=FieldGroup.SUCCESS,
        reach=Sets(),
        label="A failing stage fails a pipeline",
    )
    always_send: Flag = job_field(
        "Fail a run that has nothing to say. It turns `silent` and `dedup` off.",
        details="Use it for a report that you rely on getting.",
        default=False,
        group=FieldGroup.SUCCESS,
        reach=Sets(),
        label="A run with nothing to say fails",
    )

    deliver: TargetList = job_field(
        "Where its results go, such as `telegram` or `webhook:URL`. "
        "With `local`, only failures are sent, to the home channel.",
        details="It is one target, a list, or several with commas. "
        "The flag implies `--no-silent`, but the field in a file or in the API does not. "
        "See [Delivery](../delivery.md).",
        default="local",
        default_text="`origin` if the job has one, else `local`",
        group=FieldGroup.DELIVERY,
        reach=Sets(defaults_to_makers=True),
        everyday=True,
        label="Deliver to",
        metavar="TARGETS",
        repeatable=True,
        example="local",
        monospace=True,
    )
    origin: Origin | None = job_field(
        "The chat that the job came from, which the target `origin` leads to.",
        details="Write it as `PLATFORM:CHAT`, or as `{platform, chat_id, thread_id}`.",
        default=None,
        group=FieldGroup.ORIGIN,
        reach=Inherits(None),
        written_as=str | dict[str, Any],
        example="telegram:123",
    )
    chat: Short | None = job_field(
        "The conversation of a wake or a silence watcher: where `deliver` led when the job was saved.",
        default=None,
        group=FieldGroup.ORIGIN,
        reach=Derived(),
    )
    silent: Flag = job_field(
        "Do not send the output of a successful run. Failures are reported either way.",
        default_text="true for a command or a script, else false",
        group=FieldGroup.DELIVERY,
        reach=Sets(),
        everyday=True,
    )
    format: Annotated[Literal["text", "markdown"], Word] = job_field(
        "How a chat shows the output: literally as `text`, or as `markdown`.",
        default_text="`markdown` for a prompt job or a wake, else `text`",
        group=FieldGroup.MESSAGES,
        reach=Sets(in_tool=False),
    )
    media_lines: Flag = job_field(
        "Attach the file that a line `MEDIA:PATH` in its output names, as Hermes Agent does.",
        details="Leave it off for a job that prints text which it has fetched.",
        default=False,
        group=FieldGroup.MESSAGES,
        reach=Inherits(None),
        label="MEDIA: lines attach files",
    )
    ack_max_chars: Annotated[int, NotBool, Field(ge=0, le=100_000)] | None = job_field(
        "Send nothing if the model's reply starts or ends with `HEARTBEAT_OK`, and has at most this many other "
        "characters.",
        details="That is the rule of OpenClaw's heartbeat, where the number is 300.",
        default=None,
        default_text="only the marker alone, or on a line of its own, is silent",
        group=FieldGroup.AGENT,
        reach=Sets(in_tool=False),
        label="Longest all-clear to hold back",
    )
    dedup: Dedup = job_field(
        "Hold back repeated output: `change` sends it only if it differs from the last, and a window such "
        "as `24h` sends the same text once in that time.",
        default_text="`24h` for a wake, else `off`",
        group=FieldGroup.MESSAGES,
        reach=Sets(),
        label="Hold back repeats",
        metavar="RULE",
    )
    quiet_hours: QuietHours | None = job_field(
        "The part of the day in which its messages are held, such as `22:00-08:00`; or `off`.",
        details="The times are in the job's zone.",
        default=None,
        default_text="the profile's",
        group=FieldGroup.MESSAGES,
        reach=Sets(),
        metavar="SPAN",
    )
    urgent: Flag = job_field(
        "Send its messages at once, in quiet hours too, and never group its alerts with others.",
        default=False,
        group=FieldGroup.MESSAGES,
        reach=Sets(),
    )
    digest: Flag = job_field(
        "Gather its results into one message with those of other jobs, at the times in `delivery.digest`.",
        details="Its alerts do not wait. See [the digest](../delivery.md#the-digest).",
        default=False,
        group=FieldGroup.MESSAGES,
        reach=Sets(in_tool=False),
        label="Results wait for the digest",
    )
    alert_to: TargetList | None = job_field(
        "Where failures and recoveries are reported, if not where results go.",
        details="It takes the same targets as `deliver`, and `local` means the home channel.",
        default=None,
        default_text="`delivery.alert_to`, or else `deliver`",
        group=FieldGroup.SUCCESS,
        reach=Sets(defaults_to_makers=True),
        label="Send alerts to",
        metavar="TARGETS",
        repeatable=True,
        monospace=True,
    )
    alert_after: Count | None = job_field(
        "How many runs in a row must fail before an alert is sent.",
        details="A job that gets no further run alerts at once.",
        default=None,
        default_text="`delivery.alert_after`, or else 1",
        group=FieldGroup.SUCCESS,
        reach=Sets(),
        label="Alert after failures in a row",
    )
