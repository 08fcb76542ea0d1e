"""What a home and its store show their users, as plain data. A file of an earlier format lacks the later parts."""

from gateway_bridge.catalog import Catalog
from wakeline.operations import job_history, questions
from wakeline.operations.context import Context
from wakeline.runtime.output_files import with_output
from wakeline.store.runs import tries_of

CHATS = ("telegram:42", "local")


def shown(rig):
    contexts = [Context(rig.home.profile(name), Catalog(), rig.store) for name in rig.store.jobs.profiles()]
    return {context.profile.name: _profile(context, rig.now.date()) for context in contexts}


def _profile(context, day):
    store, name = context.store, context.profile.name
    jobs = {stored.job.id: stored.public() for stored in store.jobs.all(name)}
    runs = [*store.runs.newest(name, None, 1000), *store.runs.newest(name, tries_of("asking"), 10)]
    removed = job_history.removed_jobs(context)
    messages = [*store.outbox.waiting(name, 100), *store.outbox.dead(name, 100)]
    bundle, manifest = store.bundles.published(name), store.bundles.manifest(name)
    return {
        "settings": context.profile.settings.model_dump(mode="json", exclude_unset=True),
        "jobs": jobs,
        "removed": removed,
        "changes": {
            job_id: [change.public(context) for change in job_history.changes_of(context, job_id)]
            for job_id in [*jobs, *(job["id"] for job in removed)]
        },
        "runs": {run.id: with_output(context.profile, store, run).public() for run in runs},
        "journals": {
            run.id: [step.model_dump(mode="json", exclude_defaults=True) for step in store.journals.read(run)]
            for run in runs
            if run.journal_bytes
        },
        "approvals": [approval.model_dump(mode="json") for approval in questions.standing_approvals(context)],
        "ledger": [run.id for run in store.runs.of_wakes(name, None, 100)],
        "messages": {message.content.id: message.public() for message in messages},
        "said": {
            chat: [[line.role, line.name, line.text] for line in store.chats.transcript(name, chat)]
            for chat in CHATS
        },
        "off": [chat for chat in CHATS if store.chats.conversation(name, chat, day).off],
        "heard_as": {str(target): str(heard) for target, heard in store.chat_names.all(name).items()},
        "spend": list(store.dashboard_queries.spend_by_day(name, [day])[0]),
        "bundle": {
            path: store.bundles.download(name, file.hash).decode() for path, file in manifest.files.items()
        },
        "memories": bundle.memories,
        "memory_edits": [vars(edit) for edit in bundle.edits],
    }
