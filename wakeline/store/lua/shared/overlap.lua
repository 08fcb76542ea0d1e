-- Overlap. A run holds a place from when it may start until it ends; a run without one waits in line.

-- Bounds the backlog of a job that allows overlap, while no worker takes its runs.
local MAX_UNFINISHED = 1000

local function publish_at(profile, id, at)
  call('HDEL', key.run(profile, id), 'number')
  call('ZADD', key.pending(), at, profile .. '/' .. id)
  notify('beat')
end

-- For a run that could not start before `at`, by design. The auditor counts its lateness from then on.
local function make_ready_at(profile, id, at)
  call('HSET', key.run(profile, id), 'ready_at', at)
  publish_at(profile, id, at)
end

-- The pause before a waiting run is offered again. It grows with the wait, so that many such runs cost little.
local function next_offer(waiting_since, shortest)
  local LONGEST = 60000
  return now + math.min(math.max(math.floor((now - waiting_since) / 4), shortest), LONGEST)
end

-- A place is held by a run's id, or by `id#attempt` for a lost attempt.
local function run_of_holder(holder)
  return string.match(holder, '^[^#]+')
end

local function take_lock(profile, job, id)
  call('HSET', key.overlap_locks(profile, job), id, call('HGET', key.run(profile, id), 'trigger'))
  publish_at(profile, id, now)
end

local function release_lock(profile, job, holder)
  call('HDEL', key.overlap_locks(profile, job), holder)
  if call('EXISTS', key.overlap_locks(profile, job)) == 0 then
    local id = call('LPOP', key.wait_queue(profile, job))
    if id then
      call('HSET', key.run(profile, id), 'ready_at', now)
      take_lock(profile, job, id)
    end
  end
end

-- Whether a slot must be skipped. A run by hand is an extra one, so it only ever delays a slot.
local function overlaps(profile, job, policy)
  if call('EXISTS', key.overlap_locks(profile, job), key.wait_queue(profile, job)) == 0 then return false end
  local overlap = policy.overlap
  if overlap == 'allow' then return call('HLEN', key.overlap_locks(profile, job)) >= MAX_UNFINISHED end
  -- A run that no worker has taken means downtime, and not a slow job.
  local holder = policy.most_late and call('HKEYS', key.overlap_locks(profile, job))[1]
  local held_by = holder and read(key.run(profile, holder), 'number', 'waiting_for') or {}
  if held_by.number or held_by.waiting_for then
    return call('LLEN', key.wait_queue(profile, job)) + 1 >= policy.most_late
  end
  for _, id in ipairs(call('LRANGE', key.wait_queue(profile, job), 0, -1)) do
    if call('HGET', key.run(profile, id), 'trigger') ~= 'manual' then return true end
  end
  if overlap == 'queue' then return false end
  for _, trigger in ipairs(call('HVALS', key.overlap_locks(profile, job))) do
    if trigger ~= 'manual' then return true end
  end
  return false
end

-- Notes on the runs that hold the job's places that a slot was skipped for them. Returns the id of one of them.
local function note_blocking(profile, job, policy)
  local holders = call('HKEYS', key.overlap_locks(profile, job))
  local blocker = holders[1]
  if policy.overlap ~= 'allow' then
    for _, holder in ipairs(holders) do
      local run = key.run(profile, run_of_holder(holder))
      if call('EXISTS', run) == 1 then call('HSETNX', run, 'blocks_since', now) end
      if holder ~= run_of_holder(holder) then blocker = holder end
    end
  end
  return blocker and run_of_holder(blocker)
end

-- Returns whether the run got a place at once.
local function admit(profile, job, overlap, id)
  if overlap == 'allow' then
    -- Left from before the policy was changed.
    for _, waiting in ipairs(call('LPOP', key.wait_queue(profile, job), 1000) or {}) do
      take_lock(profile, job, waiting)
    end
  elseif call('EXISTS', key.overlap_locks(profile, job)) == 1 then
    call('RPUSH', key.wait_queue(profile, job), id)
    return false
  end
  take_lock(profile, job, id)
  return true
end
