-- Puts a job's unfinished runs back into the indexes, and frees the overlap places that no run needs.
-- keys: places, line, run, pending, leases, ghosts
-- args: profile, job
-- uses: ghost
local profile, job = args.profile, args.job
local places, line = key.places(profile, job), key.line(profile, job)

for _, id in ipairs(call('LRANGE', line, 0, -1)) do
  if call('HGET', key.run(profile, id), 'status') ~= 'queued' then call('LREM', line, 0, id) end
end

local lost_attempts = {}
for _, ghost in ipairs(call('ZRANGE', key.ghosts(), 0, -1)) do
  local _, _, holder = ghost_parts(ghost)
  lost_attempts[holder] = true
end

for _, holder in ipairs(call('HKEYS', places)) do
  local reference, run = profile .. '/' .. holder, read(key.run(profile, holder), 'status', 'ready_at')
  if run.status == 'queued' then
    -- A retry keeps its time.
    publish_at(profile, holder, math.max(run.ready_at or 0, now))
  elseif run.status == 'running' then
    -- If its worker is alive, it renews this lease. Otherwise the beat rescues the run.
    call('ZADD', key.leases(), now + LEASE, reference)
  elseif not lost_attempts[holder] then
    call('HDEL', places, holder)
  end
end

-- This holder does not exist, so it only moves the line on if no place is taken.
leave_place(profile, job, '')
