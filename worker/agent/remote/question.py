"""Writes what a remote agent is told, and picks its conversation. Its persona, memory and tools are its own."""

from wakeline.model.jobs import Job
from wakeline.model.messages import digest
from wakeline.model.runs import PromptMessage
from wakeline.model.tools import shortened
from worker.agent import briefing
from worker.agent.agent_input import AgentInput
from worker.agent.remote.exchange import Question

DONE_MARKER = "[DONE]"
_MAX_POSTS = 5
_MAX_POST_CHARACTERS = 4000

_DELIVERY = "Wakeline delivers your reply, so do not send it yourself, and do not schedule this again."
_TRY_NOTE = (
    "The agent was asked in a new session. Wakeline cannot hold back what its own tools send or remember."
)
_WAKE_SILENCE = """\
Write one only if they would want to be interrupted for it.
Otherwise, and if you have told them already, reply with exactly [SILENT]."""


def _rules(job: Job) -> str:
    if not job.traits.in_conversation:
        return f"{briefing.rules(job)}\n{_DELIVERY}"
    if job.traits.is_wake:
        return f"""\
Nobody has written: a wake gives you this turn, and its note says why. Do what the note asks.
Your last reply is sent to the user as it is. {briefing.ALWAYS_REPORT if job.always_send else _WAKE_SILENCE}
If you could not do it, make {briefing.FAILURE_MARKER} the first line, and say why below it.
{_DELIVERY}"""
    return "You are in a chat. Reply briefly, in Markdown."


def question_for(agent_input: AgentInput) -> Question:
    job = agent_input.run.job
    parts = []
    if job.traits.in_conversation:
        parts += _posts(agent_input)
    parts += briefing.inputs(agent_input)
    if not job.traits.answers_person:
        # The time is not among the rules. If those changed with each turn, no model could cache a long conversation.
        parts.append(_situation(agent_input))
    if job.prompt:
        parts.append(agent_input.request or job.prompt)
    elif job.traits.in_conversation:
        parts.append(briefing.wake_note(job, f"End with a line {DONE_MARKER} when it need not wake again."))
    task = agent_input.environment.mask.text("\n\n".join(parts))
    rules = f"{_rules(job)}\n{briefing.DATA_RULE}"
    agent_input.prompt = [PromptMessage(role="system", text=rules), PromptMessage(role="user", text=task)]
    run = agent_input.run
    if run.is_try:
        agent_input.note(_TRY_NOTE)
    images = tuple(picture.url for picture in agent_input.pictures)
    return Question(
        rules, task, _session(agent_input), named=job.session is not None and not run.is_try, images=images
    )


def _session(agent_input: AgentInput) -> str:
    run = agent_input.run
    if run.is_try or not run.job.traits.in_conversation:
        # Given no id, Hermes makes one of the prompt's text, which every run of a job would share.
        return f"wakeline-{run.id}-{run.attempt}"
    session = f"wakeline-{digest(run.profile, run.job.chat)[:16]}"
    mark = agent_input.context.store.chats.restart_mark(run.profile, run.job.chat or "")
    if mark:
        session += f"-{mark}"
    return run.job.session or session


def _situation(agent_input: AgentInput) -> str:
    text = briefing.situation(agent_input)
    if agent_input.run.job.cwd:
        text += f" Work in the folder {agent_input.environment.placement.cwd}."
    return f"({text})"


def _posts(agent_input: AgentInput) -> list[str]:
    """What jobs have delivered to the chat since this job's last turn. The remote agent has not seen any of it."""
    run, store = agent_input.run, agent_input.context.store
    turn_times = [
        earlier.started_at
        for earlier in store.runs.newest(run.profile, run.job_id, 10)
        if earlier.status == "succeeded" and earlier.usage and earlier.started_at
    ]
    lines = [line for line in store.chats.transcript(run.profile, run.job.chat or "") if line.role == "job"]
    if turn_times:
        last_turn_at = max(turn_times)
        lines = [line for line in lines if line.at > last_turn_at]
    posts = []
    for line in lines[-_MAX_POSTS:]:
        when = f"{line.at.astimezone(run.job.zone):%Y-%m-%d %H:%M}"
        sender = f"job {line.name}" if line.name else "Wakeline"
        text = shortened(line.text, _MAX_POST_CHARACTERS)
        posts.append(briefing.as_data(f"At {when}, {sender} posted in the chat:", text))
    return posts
