"""What a store shows its users, as plain data."""

CHATS = ("telegram:42", "local")


def shown(store, day):
    return {name: _profile(store, name, day) for name in store.jobs.profiles()}


def _profile(store, name, day):
    messages = [*store.outbox.waiting(name, 100), *store.outbox.dead(name, 100)]
    bundle, manifest = store.bundles.published(name), store.bundles.manifest(name)
    return {
        "jobs": {stored.job.id: stored.public() for stored in store.jobs.all(name)},
        "runs": {run.id: run.public() for run in store.runs.newest(name, None, 1000)},
        "ledger": [run.id for run in store.runs.of_wakes(name, None, 100)],
        "messages": {message.content.id: message.public() for message in messages},
        "said": {
            chat: [[line.role, line.name, line.text] for line in store.chats.transcript(name, chat)]
            for chat in CHATS
        },
        "off": [chat for chat in CHATS if store.chats.conversation(name, chat, day).off],
        "spend": list(store.dashboard_queries.spend_by_day(name, [day])[0]),
        "bundle": {
            path: store.bundles.download(name, file.hash).decode() for path, file in manifest.files.items()
        },
        "memories": bundle.memories,
        "memory_edits": [vars(edit) for edit in bundle.edits],
    }
