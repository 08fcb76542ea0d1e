"""Spells every Redis key. Python calls `key("job", profile, id)`, and the Lua scripts `key.job(profile, id)`.

The code uses the names on the left. The strings on the right are in users' stores, so they never change, and some
have older words. hash_fields.py describes the fields of the hashes and the streams.
"""

import re
from string import Formatter

from wakeline.model.kinds import Pool

# These keys are shared by all profiles, so that a service scans one index. Members start with the profile's name.
_SHARED = {
    "format": "format",  # the store's format version
    "identity": "identity",  # a random id; a Redis that came back empty has another
    "due": "due",  # zset: profile/job by the time that the beat must look at it
    "boot_jobs": "boot-jobs",  # set: profile/job of @reboot jobs
    "pending": "pending",  # zset: profile/run by the time to publish it, or to look for its message
    "published": "published",  # hash: the last number that a run was published with, for each Celery queue
    "claimed": "claimed",  # hash: the highest of those numbers that a worker has claimed
    "leases": "leases",  # zset: profile/run by the end of its lease
    "questions": "questions",  # zset: profile/run that waits for an answer, by the time that the beat must look at it
    "lost_attempts": "ghosts",  # zset: profile/job/run#attempt/worker of lost attempts, by their timeout
    "uptime": "uptime",  # hash: when Redis was last seen working, and until when leases are spared
    "services": "services",  # hash: service id -> its last heartbeat
    "drained": "drained",  # hash: the workers that may claim nothing
    "profiles": "profiles",  # set: profiles that have had a job or a chat
    "order": "order",  # counter: orders runs and messages, and gives jobs their revisions
    "events": "events",  # stream: what the bridge has yet to decide
    "chats": "chats",  # zset: profile/chat by the time to send, or the end of a bridge's lease
    "held": "held",  # zset: order/profile/message by the time that it enters its chat's line
    "second_looks": "second-looks",  # zset: profile/job by the time to judge a held-back failure again
    "unrecorded": "unrecorded",  # set: profile/run whose Markdown record could not be written
    "large_outputs": "large-outputs",  # set: profile/run whose output the beat is to move into a file
    "watchers": "watchers",  # hash: profile/job -> queue, of the watchers that a worker checks
    "watch_version": "watch-version",  # counter: goes up when `watchers` changes
    "watch_lease": "watch-lease:{queue}",  # hash, expires: which worker checks a queue's watchers
    "watch_requests": "watch-requests:{worker}",  # channel: asks a worker what a watcher sees now
    "bot": "bot:{bot}",  # hash, expires: which bridge receives a bot's messages, and how far it has read
    "beat_homes": "beat-homes",  # set: ids of the homes in which a beat has run
    "bundling": "bundling",  # hash: whether a machine wants bundles, and which home publishes them
    "bundles": "bundles",  # hash: profile -> the hash of its manifest
    "outages": "outages",  # hash: the models and engines that are down
    "outdated": "outdated",  # hash: the services that a migration has stopped
    "backups": "backups",  # string: the `BackupState` in JSON, while `backups.every` is set
    "audit": "audit",  # hash: which bridge audits now, and when the last audits began
    "downloads": "downloads",  # zset: profile/run of each turn that waits for files -> end of a bridge's lease
    "listening": "listening",  # hash: when a web server last said that it takes hooks and pings
    "listening_gaps": "listening-gaps",  # list: the last times in which none did, each as [from, to] in JSON
    "started_pings": "started-pings",  # zset: profile/run that `/start` has opened, by its deadline
    "link_key": "link-key",  # string: the key that signs links to files
    "file_requests": "file-requests:{database}",  # channel: asks the beats to write or read a piece of a file
    "file_answers": "file-answers:{asker}",  # channel: their answers
    "wakeup": "bell:{name}",  # channel: wakes the beats or the bridges
}
_PER_PROFILE = {
    "job": "job:{job}",  # hash: a job's definition and state
    "jobs": "jobs",  # zset: job ids by creation
    "job_edits": "job-edits:{job}",  # zset: a job's creation, edits and removal, in JSON, by their number
    "job_state_changes": "job-state-changes:{job}",  # zset: its other changes, such as pauses, likewise
    "removed_jobs": "removed-jobs",  # zset: ids of the removed jobs whose changes are kept, by the time of removal
    "named": "named:{name}",  # set: ids of the jobs with this name
    "file_jobs": "file-jobs",  # set: ids of the jobs that a job file owns
    "job_file": "job-file",  # hash: which home applied the job files, and their problems
    "overlap_locks": "places:{job}",  # hash: the runs and lost attempts that a new run of the job would overlap
    "wait_queue": "line:{job}",  # list: runs that wait for an overlap lock
    "lock_holders": "lock-holders:{lock}",  # set: the runs that hold a job's `lock`
    "lock_line": "lock-line:{lock}",  # zset: the runs that wait for it, in the order of their creation
    "later_jobs": "later-jobs:{job}",  # set: ids of the jobs that name this one in their `after`
    "run": "run:{run}",  # hash: a run's state and result
    "new_items": "new-items:{job}",  # list: the items that wait for a watcher's next run. See shared/items.lua.
    "run_items": "run-items:{run}",  # list: a run's items, until its worker has written them to its payload
    "hook_tokens": "hook-tokens",  # hash: job -> the token in its URL. It stays while the job can be brought back.
    "hook_jobs": "hook-jobs",  # hash: a token's digest -> its job
    "hook_deliveries": "hook-deliveries:{job}",  # hash: the digest of a delivery id -> its run
    "hook_delivery_order": "hook-delivery-order:{job}",  # list: those digests, oldest first
    "runs": "runs",  # zset: run ids in order
    "job_runs": "job-runs:{job}",  # zset: run ids in order. A job's tries are under `JOB/tries`.
    "failed_runs": "failed-runs",  # zset: ids of the runs that failed, timed out or were lost, in order
    "activity": "activity:{day}",  # hash, expires: quarter of an hour|status -> runs that ended so
    "grown": "grown",  # set: jobs that got runs since retention last looked
    "output_bytes": "output-bytes",  # counter: output held by all runs
    "log": "log:{run}",  # stream: live output
    "journal": "journal:{run}",  # list: the agent's steps, each a `Step` in JSON
    "question_line": "question-line:{job}",  # list: a job's runs that wait for an answer. Only the first is asked.
    "standing_approvals": "standing-approvals",  # hash: a question's subject -> its `StandingApproval` in JSON
    "listeners": "listeners:{topic}",  # set: jobs that wait for an event, or for a chat's silence
    "watch_view": "watch-view:{view}",  # string, expires: the `WatchView` of a check by hand, in JSON
    "wakes": "wakes:{conversation}",  # set: a chat's wakes
    "ledger": "ledger",  # zset: ids of the runs of wakes, in order
    "conversation": "talk:{conversation}",  # hash, expires: a chat's turn, activity and quota
    "transcript": "transcript:{conversation}",  # list, expires: what was said in a chat, as JSON objects
    "received": "heard:{message}",  # string, expires: a digest of an incoming message that has been taken
    "sent": "sent:{message}",  # string, expires: the `SentMessage` behind an id that a platform gave, in JSON
    "sent_order": "sent-order:{chat}",  # list, expires: a chat's `sent` records, oldest first
    "offer": "offer:{message}",  # hash, expires: the buttons of a message, and what has become of them
    "offer_order": "offer-order:{chat}",  # list, expires: a chat's messages with buttons, oldest first
    "spend": "spend:{period}",  # hash, expires: the tokens and cost of a day or a month
    "metrics": "tallies",  # hash: the counters behind /metrics
    "reserved": "reserved",  # hash: run -> tokens/job of its model request under way
    "bundle": "bundle",  # hash: the published manifest and memories of the profile
    "bundle_files": "bundle-files",  # hash: a file's hash -> its content in base64
    "memory_edits": "memory-edits",  # list: made on other machines, and yet to be written at home
    "dedup_record": "mark:{name}",  # string, expires: what a target was last told of one topic
    "message": "message:{message}",  # hash: an outgoing message
    "outbox": "outbox",  # zset: waiting messages in order
    "dead": "dead",  # zset: dead messages by the time of death
    "chat": "chat:{chat}",  # hash: lease, pace and trouble of one chat
    "chat_line": "chat-line:{chat}",  # list: the messages that wait for one chat, in order
    "alert_groups": "burst:{target}",  # hash, expires: a target's open groups of alerts
    "quiet_jobs": "quiet-jobs:{target}",  # zset, expires: the jobs that ran quietly, by the time of their digest
    "heard_as": "heard-as",  # hash: a target -> the other spelling under which Wakeline hears that chat
    "unchecked_chats": "unchecked-chats",  # set: the targets for which a bridge has yet to look that spelling up
    "unreported": "unreported",  # hash: chat -> its last dead message, if no other chat could be told of that
    "turn_jobs": "turn-jobs",  # set: the job ids of chats' turns that have not ended
    "findings": "findings",  # string: the auditor's open findings, and what each chat has been told, in JSON
}
EVERY_KEY = "wakeline:*"
_TEMPLATES = {
    **{name: f"wakeline:{rest}" for name, rest in _SHARED.items()},
    **{name: f"wakeline:p:{{profile}}:{rest}" for name, rest in _PER_PROFILE.items()},
}
# Each template as pairs of a fixed text and the name of the value that follows it, if one does.
_PARTS = {
    name: [(text, field) for text, field, _, _ in Formatter().parse(template)]
    for name, template in _TEMPLATES.items()
}
# The templates with `{}` for each value, so that `key` can take the values by position.
_FORMATS = {name: re.sub(r"\{\w+\}", "{}", template) for name, template in _TEMPLATES.items()}


def key(name: str, *values: str) -> str:
    """The key with this name. A profile's key takes the profile as its first value."""
    return _FORMATS[name].format(*values)


def broker_queue(queue: str, pool: Pool) -> str:
    """The name of the Redis list from which Celery reads the runs of one queue and pool."""
    return f"wakeline.{queue}.{pool}"


def queue_of(broker_name: str) -> str:
    """The job's queue in a name that `broker_queue` made."""
    return broker_name.split(".")[1]


def lua_keys(source: str) -> str:
    """Lua that defines `key.NAME(...)` for each key that `source` uses."""
    lines = ["local key = {}"]
    for name in _PARTS:
        if f"key.{name}(" in source:
            lines.append(_lua_function(name))
    return "\n".join(lines)


def _lua_function(name: str) -> str:
    parameters, pieces = [], []
    for text, field in _PARTS[name]:
        pieces.append(f"'{text}'")
        if field:
            parameters.append(field)
            pieces.append(field)
    return f"function key.{name}({', '.join(parameters)})\n  return {' .. '.join(pieces)}\nend"
