"""Every Redis key. The Lua scripts get the same table, as `key.NAME(...)`."""

from string import Formatter

from wakeline.model.kinds import Pool

# Indexes that services scan are shared by all profiles; their members start with the profile's name.
_SHARED = {
    "format": "format",  # the store's format version
    "identity": "identity",  # random; a Redis that came back empty has another
    "due": "due",  # zset: profile/job by the time that the beat must look at it
    "boot_jobs": "boot-jobs",  # set: profile/job of @reboot jobs
    "pending": "pending",  # zset: profile/run by the time to publish it, or to look for its message
    "published": "published",  # hash: broker queue -> the last number given out
    "claimed": "claimed",  # hash: broker queue -> the highest number claimed
    "leases": "leases",  # zset: profile/run by the end of its lease
    "lost_attempts": "ghosts",  # zset: profile/job/run#attempt/worker of lost attempts, by their timeout
    "uptime": "uptime",  # hash: when Redis was last seen working, and until when leases are spared
    "services": "services",  # hash: service id -> its last heartbeat
    "drained": "drained",  # hash: seat -> the worker in it, which may claim nothing
    "profiles": "profiles",  # set: profiles that have had a job or a chat
    "order": "order",  # counter that orders runs and messages
    "events": "events",  # stream: what the bridge has yet to decide
    "chats": "chats",  # zset: profile/chat by the time to send, or the end of a bridge's lease
    "held": "held",  # zset: order/profile/message by the time that it enters the outbox
    "second_looks": "second-looks",  # zset: profile/job by the time to judge a held-back failure again
    "unrecorded": "unrecorded",  # set: profile/run whose Markdown record could not be written
    "watchers": "watchers",  # hash: profile/job -> queue, of the watchers that a worker checks
    "watch_version": "watch-version",  # changes with them
    "watch_lease": "watch-lease:{queue}",  # hash, expires: which worker checks them
    "bot": "bot:{bot}",  # hash, expires: which bridge hears a bot, and how far it has come
    "beat_homes": "beat-homes",  # set: ids of the homes in which a beat has run
    "bundling": "bundling",  # hash: whether a machine wants bundles, and which home publishes them
    "bundles": "bundles",  # hash: profile -> the hash of its manifest
    "outages": "outages",  # hash: a model or an engine that is down -> since when; `told:` and its name -> 1
    "outdated": "outdated",  # hash: machine/kind of a service that a migration has stopped -> when
    "audit": "audit",  # hash: which bridge audits now, and when the last audit, and the last complete one, began
    "wakeup": "bell:{name}",  # channel that wakes the beats or the bridges
}
_PER_PROFILE = {
    "job": "job:{job}",  # hash
    "jobs": "jobs",  # zset: job ids by creation
    "named": "named:{name}",  # set: ids of the jobs with this name
    "file_jobs": "file-jobs",  # set: ids of the jobs that a job file owns
    "job_file": "job-file",  # hash: which home applied the job files, and their problems
    "overlap_locks": "places:{job}",  # hash: run or run#attempt -> trigger; what a new run would overlap
    "wait_queue": "line:{job}",  # list: runs that wait for a place
    "run": "run:{run}",  # hash
    "runs": "runs",  # zset: run ids in order
    "job_runs": "job-runs:{job}",  # zset: run ids in order
    "failed_runs": "failed-runs",  # zset: ids of the runs that failed, timed out or were lost, in order
    "activity": "activity:{day}",  # hash, expires: quarter of an hour|status -> runs that ended so
    "grown": "grown",  # set: jobs that got runs since retention last looked
    "output_bytes": "output-bytes",  # counter: output held by all runs
    "log": "log:{run}",  # stream: live output
    "listeners": "listeners:{topic}",  # set: jobs that wait for an event, or for a chat's silence
    "wakes": "wakes:{conversation}",  # set: a chat's wakes
    "ledger": "ledger",  # zset: ids of the runs of wakes, in order
    "conversation": "talk:{conversation}",  # hash, expires: a chat's turn, activity and quota
    "transcript": "transcript:{conversation}",  # list, expires
    "heard": "heard:{message}",  # string, expires: an incoming message was taken
    "spend": "spend:{day}",  # hash, expires: tokens and cost of the profile and of each job
    "metrics": "tallies",  # hash: the counters behind /metrics
    "reserved": "reserved",  # hash: run -> tokens/job of its model request under way
    "bundle": "bundle",  # hash: its manifest and its memories
    "bundle_files": "bundle-files",  # hash: a file's hash -> its content in base64
    "memory_edits": "memory-edits",  # list: made on other machines, and yet to be written at home
    "mark": "mark:{name}",  # string, expires: what a target was told
    "message": "message:{message}",  # hash
    "outbox": "outbox",  # zset: waiting messages in order
    "dead": "dead",  # zset: dead messages by the time of death
    "chat": "chat:{chat}",  # hash: lease, pace and trouble of one chat
    "chat_line": "chat-line:{chat}",  # list: its messages in order
    "burst": "burst:{target}",  # hash, expires: open groups of alerts
    "unreported": "unreported",  # hash: chat -> its last dead message, if no other chat could be told of that
    "turn_jobs": "turn-jobs",  # set: the job ids of chats' turns that have not ended
    "findings": "findings",  # string: the auditor's open findings, and what each chat has been told, in JSON
}
EVERY_KEY = "wakeline:*"
_TEMPLATES = {
    **{name: f"wakeline:{rest}" for name, rest in _SHARED.items()},
    **{name: f"wakeline:p:{{profile}}:{rest}" for name, rest in _PER_PROFILE.items()},
}
_PARTS = {name: list(Formatter().parse(template)) for name, template in _TEMPLATES.items()}
_FORMATS = {name: "".join(text + "{}" * bool(f) for text, f, *_ in parts) for name, parts in _PARTS.items()}


def key(name: str, *values: str) -> str:
    return _FORMATS[name].format(*values)


def broker_queue(queue: str, slots: Pool) -> str:
    """The list that Celery reads. Its last word names the slots that such runs take."""
    return f"wakeline.{queue}.{slots}"


def queue_of(broker_name: str) -> str:
    return broker_name.split(".")[1]


def lua_keys(source: str) -> str:
    """Lua that defines the keys which `source` uses."""
    lines = ["local key = {}"]
    for name, parts in _PARTS.items():
        if f"key.{name}(" in source:
            fields = [field for _, field, *_ in parts if field]
            pieces = [piece for text, field, *_ in parts for piece in (f"'{text}'", field) if piece]
            lines.append(f"function key.{name}({', '.join(fields)}) return {' .. '.join(pieces)} end")
    return "\n".join(lines)
