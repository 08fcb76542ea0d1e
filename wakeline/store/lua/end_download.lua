-- Stores what became of the files of a person's message, and lets its turn start. Only the first call counts.
-- keys: downloads, run, overlap_locks, pending
-- args: profile, id, received, not_received
-- uses: overlap
local profile, id = args.profile, args.id
local name = key.run(profile, id)
call('ZREM', key.downloads(), profile .. '/' .. id)
local run = read(name, 'status', 'job_id', 'downloading')
if run.status ~= 'queued' or not run.downloading then return end

write(name, { received = args.received, not_received = args.not_received })
call('HDEL', name, 'downloading', 'waiting_for', 'reason')
-- Without the lock, the turn is behind an earlier one of its chat, whose end will start it.
if call('HEXISTS', key.overlap_locks(profile, run.job_id), id) == 1 then make_ready_at(profile, id, now) end
