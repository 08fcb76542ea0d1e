-- Keeps the jobs that name one `lock` from running together. A run takes the lock in its claim, and holds it while an
-- attempt of it runs, or was lost and may still run. So a run that waits for anything holds none.
-- The two keys of a lock only list candidates. The runs themselves say who holds it and who waits, so an entry that is
-- left behind blocks nobody.
-- uses: overlap

local function holds_named_lock(profile, id, lock)
  local run = read(key.run(profile, id), 'status', 'policy', 'job_id', 'attempt')
  if run.status == 'running' and policy_in(run.policy).lock == lock then return true end
  for attempt = 1, tonumber(run.attempt or 0) do
    if call('HEXISTS', key.overlap_locks(profile, run.job_id), id .. '#' .. attempt) == 1 then return true end
  end
  return false
end

-- Calls `visit(id, run)` for each run that waits for the lock, in order, until it returns true.
local function visit_lock_line(profile, lock, visit)
  local line, position = key.lock_line(profile, lock), 0
  while true do
    local id = call('ZRANGE', line, position, position)[1]
    if not id then return end
    local run = read(key.run(profile, id), 'waiting_for', 'policy', 'lock_called_at')
    if run.waiting_for == 'lock' and policy_in(run.policy).lock == lock then
      if visit(id, run) then return end
      position = position + 1
    else
      call('ZREM', line, id)
    end
  end
end

-- Offers the first waiting run that has not been called yet to the workers, because the lock has room.
local function call_next_in_line(profile, lock)
  visit_lock_line(profile, lock, function(id, run)
    if run.lock_called_at then return false end
    call('HSET', key.run(profile, id), 'lock_called_at', now)
    make_ready_at(profile, id, now)
    return true
  end)
end

-- Call it when a run has stopped running or waiting. It gives up the lock, unless a lost attempt still needs it.
local function leave_named_lock(profile, id, lock)
  call('ZREM', key.lock_line(profile, lock), id)
  local was_called = call('HDEL', key.run(profile, id), 'lock_called_at') == 1
  call('HDEL', key.run(profile, id), 'lock_since')
  if holds_named_lock(profile, id, lock) then return end
  if call('SREM', key.lock_holders(profile, lock), id) == 1 or was_called then call_next_in_line(profile, lock) end
end
