-- Mutes a job's alerts until a time, or ends that. No timer ends a mute: it is over as soon as its time has passed.
-- keys: job, second_looks
-- args: profile, id, muted_until (absent: end it now)
local name = key.job(args.profile, args.id)
if call('HEXISTS', name, 'job') == 0 then return end
call('HDEL', name, 'muted_until')
if args.muted_until then call('HSET', name, 'muted_until', args.muted_until) end
-- An alert that the earlier mute held back must not wait for that mute's end.
call('ZADD', key.second_looks(), 'XX', 'LT', args.muted_until or now, args.profile .. '/' .. args.id)
