-- Mutes a job's alerts until a time, or ends that. No timer ends a mute: it is over as soon as its time has passed.
-- keys: job, second_looks, job_edits, job_state_changes
-- args: profile, id, muted_until (absent: end it now), change (see shared/job_changes.lua)
-- uses: job_changes
local name = key.job(args.profile, args.id)
if call('HEXISTS', name, 'job') == 0 then return end
local before = version_of(args.profile, args.id)
-- A mute that is over counts as none.
if tonumber(before.muted_until or 0) <= now then before.muted_until = nil end
call('HDEL', name, 'muted_until')
if args.muted_until then call('HSET', name, 'muted_until', args.muted_until) end
call('INCR', key.order()) -- so that the beat writes a new snapshot
keep_change(args.profile, args.id, before, args.change)
-- An alert that the earlier mute held back must not wait for that mute's end.
call('ZADD', key.second_looks(), 'XX', 'LT', args.muted_until or now, args.profile .. '/' .. args.id)
