"""What a remote agent is told, and in which of its conversations. Persona, memory and tools are its own."""

from wakeline.model.jobs import Job
from wakeline.model.messages import digest
from wakeline.model.tools import shortened
from wakeline.schedules import describe
from worker.agent import briefing
from worker.agent.agent_input import AgentInput
from worker.agent.remote.exchange import Question

DONE_MARKER = "[DONE]"
_MAX_POSTS, _MAX_POST = 5, 4000

_DELIVERY = "Wakeline delivers your reply, so do not send it yourself, and do not schedule this again."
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
    run, job, mask = agent_input.run, agent_input.run.job, agent_input.environment.mask
    if not job.traits.in_conversation:
        # Given no id, Hermes makes one of the prompt's text, which every run of a job would share.
        session, posts, ask = f"wakeline-{run.id}-{run.attempt}", [], job.prompt or ""
    else:
        session, posts = job.session or f"wakeline-{digest(run.profile, job.chat)[:16]}", _posts(agent_input)
        ends = f" End with a line {DONE_MARKER} when it need not wake again." * job.until.done
        ask = job.prompt or f"[Wake {job.id}, {describe(job.schedule)}.{ends}] {job.note or ''}"
    folder = f" Work in the folder {agent_input.environment.placement.cwd}." if job.cwd else ""
    # Not among the rules: if those changed with each turn, no model could cache a long conversation.
    when = "" if job.traits.answers_person else f"({briefing.situation(agent_input)}{folder})"
    task = "\n\n".join(filter(None, [*posts, *briefing.inputs(agent_input), when, ask]))
    rules = f"{_rules(job)}\n{briefing.DATA_RULE}"
    return Question(rules, mask.text(task), session, named=job.session is not None)


def _posts(agent_input: AgentInput) -> list[str]:
    """What jobs have delivered to the chat since this one's last turn. It never passed through the agent."""
    run, store = agent_input.run, agent_input.context.store
    earlier = store.runs.newest(run.profile, run.job_id, 10)
    since = max(
        (r.started_at for r in earlier if r.status == "succeeded" and r.usage and r.started_at), default=None
    )
    lines = [
        line
        for line in store.chats.transcript(run.profile, run.job.chat or "")
        if line.role == "job" and (since is None or line.at > since)
    ]
    return [
        briefing.as_data(
            f"At {line.at.astimezone(run.job.zone):%Y-%m-%d %H:%M}, "
            f"{f'job {line.name}' if line.name else 'Wakeline'} posted in the chat:",
            shortened(line.text, _MAX_POST),
        )
        for line in lines[-_MAX_POSTS:]
    ]
