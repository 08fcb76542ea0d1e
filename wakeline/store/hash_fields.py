"""Describes every field of the store's hashes and streams, and of a job's policy. Nothing imports it at run time.

Each table is listed under its key's name in keys.py. A word in braces stands for any value: `boot:{machine}` is one
field for each machine. Redis holds only strings, so:

- a time is milliseconds since 1970 on Redis's clock, and a length of time is milliseconds;
- a flag is "1", or is absent;
- a field with no value is absent.

Users' stores hold these names, so none can be renamed without a new format. When you add a field, describe it here:
tests/wakeline/store/test_hash_fields.py fails until you do.
"""

_JOB = {
    # Its definition, written by save_job.lua.
    "job": "The `Job`, in JSON.",
    "name": "The job's name, so that scripts need not decode the job.",
    "policy": "What the scripts act on, in JSON. See POLICY below.",
    "created_at": "When the job was made.",
    "source": "The job file that owns the job, if one does.",
    "entry": "The job's entry in that file as it was last applied, in JSON.",
    "applied_from": "The path or name of the file with which `cron apply` made or adopted the job.",
    "revision": "Changes whenever the job is saved, fires or stops. A write based on an older one is refused.",
    # Its schedule.
    "state": "`scheduled`, `paused` or `completed`.",
    "paused_reason": "Why Wakeline itself paused the job.",
    "pause": "For a pause that has an end, or that holds all jobs, the `Pause` in JSON.",
    "passed_until": "The time, before any delay, up to which its slots had come when its `jitter` was last edited.",
    "scheduled_since": "When the job was made, or last resumed or restored.",
    "paused_at": "When the pause in `pause` began, if the job was scheduled until then.",
    "paused_slot": "The next slot that it had at `paused_at`.",
    "expected_since": "From when `expect_every` counts, moved on by the length of each pause that had a `pause`.",
    "chance_at": "The slot that `expect_every` waits for, because such a pause left out the one before.",
    "next_run_at": "Its next slot. For a watcher, when the first change came that it has not fired for.",
    "warn_at": "When a wake's chat is to be told that the wake ends soon.",
    "spent_until": "Its next slot before the clock was set back. If the clock returns, earlier slots are not made up.",
    "fires": "How many slots have become runs, to compare with its limit of runs.",
    "boot:{machine}": "For an @reboot job, the id of the last boot of that machine that it has seen.",
    "link:{job}": "For a job in its `after`: the run that has succeeded since it last fired, or `failed`.",
    # Its runs.
    "last_run_id": "The run that ended last.",
    "last_status": "That run's status.",
    "last_run_at": "When that run started.",
    "last_took": "How long that run took.",
    "last_success_at": "When its last successful run ended.",
    "longest": "How long its longest recent run took. An old value halves each month.",
    "failures": "How many runs in a row have failed, to compare with `pause_after`.",
    "muted_until": "Until when its alerts are held back. It stays after that time has passed.",
    "outage": "The name of the outage that its last try met.",
    "outage_cause": "The error with which that try ended.",
    "gave_up_at": "When a run last stopped waiting for that outage, and failed.",
    # Only for hooks and pings.
    "turned_away_at": "When a request last did not become a run.",
    "turned_away_why": "Why it did not.",
    "pinged_at": "When its last ping came, of any kind but `/log`.",
    "ping:{id}": "The run that `/start` has opened, under a digest of the ping's `rid`.",
    # Only for watchers.
    "baseline": "What the last check saw, for the next one to compare with. The worker decides its form.",
    "epoch": "Changes when the baseline is dropped. A report from a check of an earlier epoch is refused.",
    "change": "The lines that it has seen since it last fired.",
    "change_lines": "How many lines `change` holds.",
    "change_more": "How many more lines there were, which did not fit.",
    "depth": "The length of the chain of events and runs that led to this change.",
    "item_bytes": "The size of the items that wait for its next run.",
    "checked_at": "When it was last checked, if it has `checked`.",
    "fired_at": "When it last fired.",
    "streak": "How many firings in a row had to wait. The gap between firings grows with it.",
    "trouble": "Why its checks fail.",
    "trouble_since": "Since when they have failed.",
}

_RUN = {
    # Written when the run is made.
    "job_id": "The id of its job.",
    "job": "A copy of the `Job`, in JSON. Each claim brings it up to date.",
    "policy": "A copy of the job's policy.",
    "trigger": "What started it: `schedule`, `manual`, `boot`, `watcher`, `after`, `chat`, `hook` or `ping`.",
    "created_at": "When the run was made.",
    "scheduled_at": "Its slot.",
    "change": "What its watcher saw.",
    "item_count": "How many items it was started for.",
    "payload": "The `RunFile` that its commands find at $WAKELINE_PAYLOAD, in JSON.",
    "request": "For a hook's run, the `HookRequest` in JSON.",
    "ping_id": "For a ping's run, a digest of its `rid`.",
    "retried_by": "The run that has repeated this one, because a person asked for that.",
    "depth": "The length of the chain of events and runs that led to it.",
    "sender": "For a chat's turn, the name of the person who wrote.",
    "replies_to": "For a chat's turn, the platform's id of the message that the person replied to.",
    "thread_start": "For a chat's turn, the platform's id of the first message of its thread.",
    "button": "For a slash command, the id of the button that was pressed to run it.",
    "retry_of": "The failed run that a person has asked to repeat with this one.",
    "params": "For a run by hand, a JSON object with the value of each of its job's parameters.",
    "started_by": "For a job with `after`, the run whose end led to this run, or to this skip.",
    "inputs": "For such a job, a JSON object with the run of each earlier job whose output and files it gets.",
    "extras": "For a chat's turn, the `MessageExtras` of its message, in JSON.",
    "downloading": "Flag: the turn waits, because a bridge has yet to download the files of its message.",
    "received": "A JSON list with a `RunFile` for each of those files that has arrived.",
    "not_received": "A JSON object with the name of each of those files that has not, and the cause.",
    "ended_job": "`limit` if its job reached the limit of runs with it, `paused` if its failure paused the job.",
    "following": "If it ended its job by the limit, the next slot. The job goes on from there if this run is skipped.",
    "status": "`queued`, `running`, `succeeded`, `failed`, `timed_out`, `cancelled`, `lost` or `skipped`.",
    "reason": "Why it has that status, or why it waits.",
    # Only for tries.
    "is_try": "Flag: the run is a try, which sends nothing and leaves no trace on its job.",
    "try_prompt": "The prompt that it has in place of its job's prompt or note.",
    "month_runs": "How often its job would run in the 30 days from then, if the schedule tells.",
    "prompt": "A JSON list with a `PromptMessage` for each message of the first request to the model.",
    "tools_offered": "A JSON list of the names of the tools in that request.",
    "would_send": "A JSON list with a `WouldSend` for each target.",
    # Only for skipped slots.
    "slots": "How many missed slots this one record stands for.",
    "last_slot_at": "The last of those slots.",
    "blocked_by": "For `overlap`, the run that was in the way.",
    "skip_cause": "For `upstream`, what broke the chain, in words.",
    # While it waits.
    "lock_since": "Since when it has waited for its job's `lock`.",
    "lock_called_at": "When it was offered to the workers because that lock had room, until one tries to claim it.",
    "number": "The number with which it was published to Celery. Without one, it cannot be claimed.",
    "ready_at": "Since when it may start, if that is later than its creation. The auditor counts lateness from it.",
    "waiting_for": "`model`, `engine`, `container`, `image`, `slot` (a free thread), `worker` (a newer one), "
    "`hours`, `files`, `approval` or `lock`.",
    "wait_until": "When it stops waiting for a model, an engine or an answer.",
    "outage_since": "When it first met an outage.",
    "outage_told": "Flag: it gave up on an outage of which the owner had been told, so it needs no alert.",
    "put_back_by": "The token of the claim that last put it back to wait, so that this call can be repeated.",
    "questions": "A JSON list with each `Question` that it has asked.",
    "asking": "Flag: the last of those questions is open, so the run stands in `questions` and `question_line`.",
    "time_used": "How much of its timeout the attempt had used before it waited for an answer.",
    # Only for runs that use a model.
    "journal_writer": "The token of the latest claim. No other worker may write to its journal.",
    "journal_bytes": "The size of its journal.",
    "journal_is_full": "Flag: the journal has reached its limit, so the run cannot go on from there.",
    "between_steps": "Flag: the attempt is in no tool call or command, so another can go on and repeat nothing.",
    "resumes": "How many attempts have ended between steps. They do not count against `retries`.",
    # The current attempt.
    "attempt": "The number of the attempt, from 1.",
    "worker": "The worker that claimed it.",
    "token": "A random word from that claim, so that the worker can repeat the call.",
    "started_at": "When the attempt was claimed.",
    "cancel": "Flag: somebody has cancelled the run. Its worker learns that when it renews the lease.",
    "blocks_since": "When a slot was first skipped because this run had not ended.",
    "usage": "The `Usage` of its model requests so far, in JSON.",
    "charged": "attempt/request of the last model request that was charged, so that none is charged twice.",
    # The result.
    "ended": "Flag: the worker's result for this attempt has arrived, so a repeat of it does nothing.",
    "finished_at": "When the run ended.",
    "exit_code": "The command's exit code.",
    "stdout": "The command's standard output.",
    "stderr": "The command's standard error.",
    "output": "What there is to send, if that is not `stdout`.",
    "notes": "A JSON list of remarks on what the run lacked or worked around.",
    "tool_calls": "A JSON list of the agent's `ToolCall`s.",
    "files": "A JSON list with a `RunFile` for each file that it has attached.",
    "logs": "A JSON list with a `RunLog` for each claim that has printed enough for one.",
    "output_file": "The `RunFile` that holds `stdout`, `stderr` and `output`, in JSON. Those three are then excerpts.",
    "as_read": "A person's message with what was read of its files, as it goes into the transcript.",
    "response": "The `Response` in which a wake judged its own turn, in JSON.",
    "outage": "The name of the outage that made it fail.",
    "bytes": "The size of its output and its journal, as counted in `output_bytes`.",
    "skipped_jobs": "A JSON list of the names of the later jobs that were skipped, because it did not succeed.",
    "earlier_attempts": "A JSON list of each `Attempt` that a retry followed.",
    "deliveries": "A JSON list with a `Delivery` for each target.",
    "decided": "Flag: the bridge is done deciding about the run, so retention may remove it.",
}

_MESSAGE = {
    "content": "The `Content`, in JSON: the target, the text and the rest that never changes.",
    "members": "A JSON list with a `Member` for each run that it speaks of. A group of alerts has several.",
    "marks": "A JSON list of {name, message}: the dedup records to remove if it never arrives.",
    "chat": "The id of its chat, as in the keys `chat` and `chat_line`.",
    "order": "Its position in the outbox.",
    "state": "`pending` or `dead`. A message that has been sent is deleted.",
    "reason": "Why it is held, why its last try failed, or why it is dead.",
    "created_at": "When it was made.",
    "waiting_since": "When it last entered its chat's line.",
    "held_until": "While it is held, when it is to enter the line.",
    "digest_target": "For a result that waits for a digest, the id of its target, as in the key `quiet_jobs`.",
    "digest_at": "When that digest is due. Quiet hours may hold it for longer.",
    "result_at": "When that result's run ended.",
    "sections": "For a digest, a JSON list with the `Content` of each result in it.",
    "quiet_jobs": "For a digest, how many other jobs ran quietly.",
    "closed": "Flag: no more alerts may join it.",
    "sender": "The token of the lease that has begun to send it, until the outcome is stored.",
    "first_try": "When its current part was first tried.",
    "tries": "How many sends have ended, counting each part.",
    "parts_sent": "How many parts of a long message have arrived.",
    "unsure": "Flag: an earlier try of the current part may have arrived.",
    "doubled": "Flag: an earlier part may have arrived twice.",
    "overtaken_at": "When a later message arrived in its chat while this one kept failing.",
    "was_set_aside": "Flag: it has been held outside the line because it kept failing.",
}

_CHAT = {
    "token": "The token of the bridge's lease on the chat. The lease's end is the chat's score in `chats`.",
    "not_before": "The earliest time for the next send.",
    "recent": "A JSON list of the times of the last sends, to keep to the platform's rate limits.",
    "failing_since": "Since when sends have failed.",
    "turn": "A later message that is to be tried next, because the first one keeps failing.",
    "bytes": "The size of the messages in the chat's line.",
}

_CONVERSATION = {
    "turn": "The run that last took the conversation. It holds it for as long as it is running.",
    "active_at": "When a person last wrote or typed.",
    "room": "The id of the conversation of the whole room. It differs from this one's for a thread.",
    "off": "Flag: wakes are turned off, unless `off_until` has passed.",
    "off_until": "When wakes are to come on again, or when they last did.",
    "reminder": "The run whose reminder was last sent here, for /snooze.",
    "began_with": "The order of the run of the last /new. That run and earlier turns are not transcribed.",
    "day": "The date to which the `used:` fields belong.",
    "used:all": "How many wakes have run on that day.",
    "used:job:{job}": "How many of them were this job's.",
    "used:told": "Flag: the chat has been told that its quota is spent.",
    "used:told:{job}": "Flag: the chat has been told that this watcher has used its half of the quota.",
}

# {group} is `alert` or `recovery`.
_ALERT_GROUPS = {
    "{group}:closes": "When the group's window closes.",
    "{group}:opener": "The job whose message opened the window.",
    "{group}:message": "The held message that the next one joins.",
    "job:{job}": "The held message that speaks of this job.",
}

# {counter} is `tokens`, `cost` or `unpriced`. Only a month has the fields from `warned` on.
_SPEND = {
    "tokens": "The tokens that the profile has used on that day, or in that month.",
    "cost": "What they cost, in millionths of a dollar.",
    "unpriced": "How many of them have no known price.",
    "told:{limit}": "Flag: the owner has been told that this budget of the profile is spent.",
    "job:{job}:{counter}": "The same counters for one job, together with the jobs that it made.",
    "job:{job}:told:{limit}": "Flag: the owner has been told that this budget of the job is spent.",
    "warned:{limit}": "Flag: the owner has been told that this budget of the profile is nearly spent.",
    "job:{job}:warned:{limit}": "The same for a budget of the job.",
    "made:{maker}:{job}:{counter}": "The part of a maker's counters that one job which it made has used.",
    "model:{model}:{counter}": "The counters for one model.",
    "made_rows": "Counts the made jobs that were new. Once there are too many, further ones get no counters.",
    "model_rows": "The same for models.",
    "label:{job}": "The job's `JobLabel`, in JSON.",
}

# {kind} is a job's kind. {bucket} is an upper bound from scripts.py, `inf`, or `sum` for the total milliseconds.
_METRICS = {
    "runs|{kind}|{status}": "Runs that have ended.",
    "retries|{kind}": "Attempts that a retry followed.",
    "skipped|{reason}": "Slots that were skipped.",
    "duration|{kind}|{bucket}": "How long attempts took.",
    "lateness|{kind}|{bucket}": "How long after their slot runs started.",
    "deliveries|{platform}|{status}": "Messages that were sent, delayed or given up.",
    "suppressed|{reason}": "Deliveries that the bridge decided not to send.",
    "requests|{model}": "Model requests.",
    "tokens|{model}|{direction}": "Their `input` and `output` tokens.",
    "cost|{model}": "Their cost, in millionths of a dollar.",
    "models": "Counts the models that were new. Once there are too many, further ones count as `other`.",
}

_UPTIME = {
    "seen_at": "When a service last reached Redis.",
    "spare_until": "After an outage, until when a lapsed lease is not held against its holder.",
    "leapt_from": "The time before the clock was set back, until a beat has dealt with that.",
    "highest": "The same time, kept afterwards for the auditor.",
    "retention_seen_at": "When retention last looked at the clock.",
    "retention_gaps": "A JSON list of {length, held}, oldest first: the gaps that retention does not count yet.",
}

HASHES: dict[str, dict[str, str]] = {
    # Shared by all profiles.
    "published": {"{broker_queue}": "The last number that a run of this Celery queue was published with."},
    "claimed": {"{broker_queue}": "The highest number that has been claimed from this Celery queue."},
    "listening": {
        "seen_at": "When a web server last said that it takes hooks and pings.",
        "back_at": "When the last time ended in which none did.",
    },
    "hook_tokens": {"{job}": "The token in the job's secret URL."},
    "hook_jobs": {"{digest}": "The job whose token has this SHA-1."},
    "hook_deliveries": {"{digest}": "The run that the request with this delivery id became."},
    "uptime": _UPTIME,
    "services": {"{service}": "Its last heartbeat: the time, a slash, and the `Service` in JSON."},
    "drained": {"{stable_id}": "The id of the worker that has this stable id now. It may claim nothing."},
    "watchers": {"{profile}/{job}": "The queue whose worker checks this watcher."},
    "watch_lease": {
        "worker": "The worker that checks the queue's watchers. It is empty after a release.",
        "ends": "When the lease ends.",
        "term": "Changes when another worker takes the lease.",
    },
    "bot": {
        "holder": "The bridge that receives the bot's messages.",
        "ends": "When its lease ends.",
        "cursor:{name}": "How far the platform's receiver has read. The receiver decides the name and the value.",
    },
    "bundling": {
        "wanted": "Flag: a machine has asked for bundles.",
        "home": "The id of the home that publishes them.",
        "furnished": "1 if that home has a config.yaml, and otherwise 0.",
        "seen_at": "When that home's beat last renewed its hold.",
    },
    "bundles": {"{profile}": "The digest of the profile's published manifest."},
    "outages": {
        "model:{profile}:{model}": "Since when this model has been down. The default model has an empty name.",
        "engine:{machine}": "Since when this machine's container engine has been down.",
        "told:{outage}": "Flag: a chat has been told of the outage with this name.",
    },
    "outdated": {
        "{machine}/{kind}": "When a migration stopped this service. Its upgraded successor removes it."
    },
    "audit": {
        "bridge": "The bridge that is auditing now.",
        "began_at": "When the last audit began.",
        "audited_at": "When the last complete audit began. Until there is one, when the first audit began.",
    },
    # Each profile has its own.
    "job": _JOB,
    "job_file": {
        "home_id": "The home that last applied the profile's job files.",
        "problems": "A JSON list of the problems that were found in them then.",
    },
    "overlap_locks": {
        "{run}": "The trigger of this queued or running run.",
        "{run}#{attempt}": "`lost`: this attempt has lost its worker, and may still be running.",
    },
    "run": _RUN,
    "activity": {
        "{quarter}|{status}": "How many runs ended so in this quarter of an hour, counted from 1970."
    },
    "conversation": _CONVERSATION,
    "offer": {
        "offer": "The `Offer`, in JSON.",
        "pressed:{position}": "The name of the person who pressed this button. It may be empty.",
        "answer:{position}": "What that button's command replied.",
        "platform_id": "The platform's id of the message in which a button was last pressed.",
        "closed": "Flag: a button has been pressed that takes the others away.",
        "refused": "Flag: the platform has refused the buttons or the edit, so ordinary messages are sent.",
    },
    "spend": _SPEND,
    "metrics": _METRICS,
    "reserved": {"{run}": "tokens/job: the expected size of the run's model request, and the job that pays."},
    "bundle": {
        "manifest": "The `BundleManifest`, in JSON.",
        "memories": "The published memories, in JSON: target -> entries.",
    },
    "bundle_files": {"{hash}": "The content of the file with this hash, in base64."},
    "standing_approvals": {
        "{subject}": "The `StandingApproval` for the question with this subject, in JSON."
    },
    "message": _MESSAGE,
    "chat": _CHAT,
    "alert_groups": _ALERT_GROUPS,
    "heard_as": {"{target}": "{target, heard_as} in JSON: it, and the spelling under which it is heard."},
    "unreported": {"{chat}": "The chat's last dead message, of which no other chat could be told."},
}

# The fields of each stream's entries.
STREAMS: dict[str, dict[str, str]] = {
    # An entry has exactly one of `run`, `notice` and `overflow`.
    "events": {
        "profile": "The profile that the event belongs to.",
        "at": "When it was added.",
        "run": "A run that has ended.",
        "status": "The run's status then. If the run has another by now, the bridge passes over the entry.",
        "second_look": "Flag: the run's alert was held back, and is to be judged again.",
        "notice": "A `Notice`, in JSON.",
        "overflow": "The `Target`, in JSON, of a chat that has lost a message because too many were waiting.",
    },
    "log": {
        "attempt": "The attempt that wrote this piece of output.",
        "stream": "`stdout` or `stderr`.",
        "text": "The output.",
    },
}

# A JSON object in `job_edits` or `job_state_changes`. shared/job_changes.lua writes it.
CHANGE = {
    "number": "Counts the changes of the job, in both keys together.",
    "at": "When it was made.",
    "by": "The fields of its `Author`.",
    "before": "The job's `state`, `pause`, `paused_reason`, `source` and `muted_until` before it. An edit adds `job`.",
    "after": "The same fields after it, without `job`. A removal has none, and a creation has no `before`.",
    "undoes": "For a plain undo, the number of the change that it took back.",
    "back_to_before": "For `undo --before`, the number that was given.",
    "removed": "For a removal, the job's further fields that are needed to bring it back, such as `fires`.",
}

# The JSON object in the `policy` field of a job or a run. policy.py works it out from the job.
POLICY = {
    "broker_queue": "The Celery queue that its runs are published to.",
    "queue": "Format 1's name for `broker_queue`. Only runs that had finished by then still have it.",
    "kind": "The job's kind, as a label for the metrics.",
    "overlap": "`skip`, `queue` or `allow`.",
    "most_late": "With `catch_up: all`, how many late runs may queue up. Otherwise false.",
    "retries": "How many attempts may follow the first.",
    "retry_delay": "The pause before the first retry. It doubles with each further one.",
    "timeout": "How long an attempt may take, and so how long a lost attempt keeps its overlap lock.",
    "limit": "How many runs complete the job. 0 means no limit.",
    "asks_model": "Whether its runs ask a model.",
    "pause_after": "How many failures in a row pause the job. 0 means never.",
    "needs": "The capabilities that a worker must have to claim its runs.",
    "lock": "The name of the lock that an attempt must hold.",
    "after": "The ids of the jobs after which it runs.",
    # Only for wakes and chats' turns.
    "talk": "The id of the conversation that a run must have to itself. A slash command has none.",
    "transcript": "For a turn or a slash command, the conversation whose transcript gets the message and the reply.",
    "wake": "True for a wake.",
    "turns": "For a wake, the job id of its chat's turns. The wake waits until they have ended.",
    "reminder": "Whether the user asked for this wake at given times, so that no quota skips it.",
    "until_done": "Whether the wake is completed once a run reports `done`.",
    # Only for watchers.
    "trigger": "A digest of what the watcher looks at. When it changes, the baseline is dropped.",
    "checked_by": "The queue whose worker checks the watcher.",
    "listens": "For a watcher that needs no checks, its topic in `listeners`: `event:NAME` or `silence:CONVERSATION`.",
    "silence": "How long the chat must be silent before the watcher fires.",
}
