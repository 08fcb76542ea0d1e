"""Writes a digest: its results in order, each under a heading, and a last line about the jobs that ran quietly."""

from gateway_bridge.text import CommonMark, escape_markdown, fenced
from wakeline.model.messages import Content, Message


def digest_content(message: Message) -> Content:
    """What to send for a digest. It is Markdown if any of its results is."""
    sections = message.sections
    is_markdown = any(section.format == "markdown" for section in sections)
    paragraphs = ["Digest: 1 result" if len(sections) == 1 else f"Digest: {len(sections)} results"]
    for section in sections:
        paragraphs.append(_as_markdown(section) if is_markdown else _as_text(section))
    if message.quiet_jobs == 1:
        paragraphs.append("1 other job ran quietly.")
    elif message.quiet_jobs:
        paragraphs.append(f"{message.quiet_jobs} other jobs ran quietly.")
    content = Content(
        id=message.content.id,
        target=message.content.target,
        text="\n\n".join(paragraphs),
        format="markdown" if is_markdown else "text",
        status="succeeded",
        role="job",
        job_name="digest",
        files=message.files,
    )
    if len(sections) == 1:
        own = sections[0].model_dump(include={"job_id", "run_id", "job_name", "is_reminder"})
        return content.model_copy(update=own)
    run_ids = tuple(section.run_id for section in sections)
    reminder_ids = tuple(section.run_id for section in sections if section.is_reminder)
    return content.model_copy(update={"run_ids": run_ids, "reminder_ids": reminder_ids})


def _files_line(section: Content) -> str:
    """Names a result's files, which arrive after the whole digest."""
    if not section.files:
        return ""
    return f"Files: {', '.join(carried.file.name for carried in section.files)}"


def _as_text(section: Content) -> str:
    return "\n".join(filter(None, [f"■ {section.summary}", section.text, _files_line(section)]))


def _as_markdown(section: Content) -> str:
    body = ""
    if section.format == "markdown":
        # Written anew, so that an open code block cannot reach into the next result.
        body = CommonMark().render(section.text)
    elif section.text:
        body = fenced(section.text)
    heading = f"**{escape_markdown(section.summary or '')}**"
    return "\n\n".join(filter(None, [heading, body, escape_markdown(_files_line(section))]))
