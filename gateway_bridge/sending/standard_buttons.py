"""The buttons that alerts and reminders have. They are chosen when the message is sent, as alerts may be grouped."""

from collections.abc import Sequence

from wakeline.model.buttons import Button
from wakeline.model.messages import Member, Message
from wakeline.operations.context import Context


def buttons_of(context: Context, message: Message) -> Sequence[Button]:
    content = message.content
    if content.group == "alert":
        return _for_alert(context, message.members)
    if content.is_reminder and len(message.members) == 1:
        return [
            Button(
                label="Snooze",
                command=f"/snooze 1h --id {content.run_id}",
                typed=f"/snooze 1h --id {content.job_id}",
                emoji="💤",
            ),
            Button(
                label="Done",
                command=f"/done --id {content.run_id}",
                typed=f"/done --id {content.job_id}",
                emoji="✅",
            ),
        ]
    return content.buttons


def _for_alert(context: Context, members: Sequence[Member]) -> list[Button]:
    """A job that is removed gets no button. One that has no further run can only be retried."""
    ids = list(dict.fromkeys(member.job_id for member in members if member.job_id))
    jobs = {stored.job.id: stored for stored in context.store.jobs.get_many(context.profile.name, ids)}
    runnable = {job_id for job_id, stored in jobs.items() if not stored.job.traits.runs_elsewhere}
    runs = ",".join(member.run_id for member in members if member.run_id and member.job_id in runnable)
    scheduled = ",".join(job_id for job_id, stored in jobs.items() if stored.state == "scheduled")
    which, typed = " all", "JOB"
    if len(ids) == 1:
        which, typed = "", ids[0]

    def button(label: str, action: str, names: str, emoji: str) -> Button:
        command = f"/cron {action}"
        return Button(
            label=label, command=f"{command} {names}", typed=f"{command} {typed}", emoji=emoji, final=False
        )

    buttons = []
    if runs:
        buttons.append(button(f"Retry{which}", "retry", runs, "🔁"))
    if scheduled:
        buttons.append(button(f"Mute{which} for a day", "mute", scheduled, "🔕"))
        buttons.append(button(f"Pause{which}", "pause", scheduled, "⏸️"))
    return buttons
