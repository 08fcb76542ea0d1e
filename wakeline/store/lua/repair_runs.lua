-- Puts a job's unfinished runs back into the indexes, and frees the overlap locks that no run needs.
-- keys: overlap_locks, wait_queue, run, pending, leases, lost_attempts
-- args: profile, job
-- uses: lost_attempt
local profile, job = args.profile, args.job
local locks, wait_queue = key.overlap_locks(profile, job), key.wait_queue(profile, job)

for _, id in ipairs(call('LRANGE', wait_queue, 0, -1)) do
  if call('HGET', key.run(profile, id), 'status') ~= 'queued' then call('LREM', wait_queue, 0, id) end
end

local lost_attempts = {}
for _, lost_attempt in ipairs(call('ZRANGE', key.lost_attempts(), 0, -1)) do
  local _, _, holder = lost_attempt_parts(lost_attempt)
  lost_attempts[holder] = true
end

for _, holder in ipairs(call('HKEYS', locks)) do
  local reference, run = profile .. '/' .. holder, read(key.run(profile, holder), 'status', 'ready_at', 'asking')
  if run.asking then
    look_at_question_at(profile, holder, now)
  elseif run.status == 'queued' then
    -- A run that waits for a retry is still published no sooner than planned.
    publish_at(profile, holder, math.max(run.ready_at or 0, now))
  elseif run.status == 'running' then
    -- If its worker is alive, it renews this lease. Otherwise the beat rescues the run.
    call('ZADD', key.leases(), now + LEASE, reference)
  elseif not lost_attempts[holder] then
    call('HDEL', locks, holder)
  end
end

-- No holder has an empty name, so this frees nothing. It only starts the first waiting run if no lock is held.
release_lock(profile, job, '')
