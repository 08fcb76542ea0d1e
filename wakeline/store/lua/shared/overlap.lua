-- Keeps a job's runs from overlapping, and hands runs to the beat to publish. A run holds one of its job's overlap
-- locks from when it may start until it ends. A run that cannot have one yet stands in the job's wait queue.

-- Bounds the backlog of a job that allows overlap, while no worker takes its runs.
local MAX_UNFINISHED = 1000

-- Has the beat publish a run at this time. Until then the run has no number, so no worker can claim it.
local function publish_at(profile, id, at)
  call('HDEL', key.run(profile, id), 'number')
  call('ZADD', key.pending(), at, profile .. '/' .. id)
  notify('beat')
end

-- Like publish_at, for a run that is meant to wait until `at`. The auditor counts its lateness from then.
local function make_ready_at(profile, id, at)
  call('HSET', key.run(profile, id), 'ready_at', at)
  publish_at(profile, id, at)
end

-- Returns when to offer a waiting run to the workers again. The pause grows with the wait, so that many waiting
-- runs cost little.
local function next_offer(waiting_since, shortest_pause)
  local MAX_PAUSE = 60000
  local pause = math.max(math.floor((now - waiting_since) / 4), shortest_pause)
  return now + math.min(pause, MAX_PAUSE)
end

-- Returns the id of the run behind a lock's holder, which is a run's id, or 'id#attempt' for a lost attempt.
local function run_of_holder(holder)
  return string.match(holder, '^[^#]+')
end

local function take_lock(profile, job, id)
  call('HSET', key.overlap_locks(profile, job), id, call('HGET', key.run(profile, id), 'trigger'))
  publish_at(profile, id, now)
end

-- Frees a lock. If it was the job's last one, the first run of the wait queue takes it.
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

-- Whether the run that holds the job's lock is still waiting for a worker or for an outage to end.
local function holder_is_waiting(profile, job)
  local holder = call('HKEYS', key.overlap_locks(profile, job))[1]
  if not holder then return false end
  local run = read(key.run(profile, holder), 'number', 'waiting_for')
  return run.number ~= nil or run.waiting_for ~= nil
end

-- Whether a lock's holder may have died in the downtime before this slot, as in a power cut. The beat fires before
-- any worker can have found that out.
local function may_have_died(profile, holder, slot_at)
  local ON_TIME = 10000 -- as in catch_up.py
  if holder ~= run_of_holder(holder) then return now - slot_at > ON_TIME end
  local lease_ends = call('ZSCORE', key.leases(), profile .. '/' .. holder)
  return lease_ends and tonumber(lease_ends) < now
end

-- Whether a slot must be skipped because of the job's earlier runs. A run that was started by hand, or that may have
-- died in downtime, can delay a slot, but never causes a skip. A watcher has no `slot_at`.
local function overlaps(profile, job, policy, slot_at)
  if call('EXISTS', key.overlap_locks(profile, job), key.wait_queue(profile, job)) == 0 then return false end
  local overlap = policy.overlap
  if overlap == 'allow' then return call('HLEN', key.overlap_locks(profile, job)) >= MAX_UNFINISHED end
  -- With `catch_up: all`, a run that cannot start counts as downtime, not as a slow job. Slots queue up behind it.
  if policy.most_late and holder_is_waiting(profile, job) then
    return call('LLEN', key.wait_queue(profile, job)) + 1 >= policy.most_late
  end
  for _, id in ipairs(call('LRANGE', key.wait_queue(profile, job), 0, -1)) do
    if call('HGET', key.run(profile, id), 'trigger') ~= 'manual' then return true end
  end
  if overlap == 'queue' then return false end
  for holder, trigger in pairs(as_table(call('HGETALL', key.overlap_locks(profile, job)))) do
    if trigger ~= 'manual' and not (slot_at and may_have_died(profile, holder, slot_at)) then return true end
  end
  return false
end

-- Notes, on the runs that hold the job's locks, that a slot was skipped because of them.
-- Returns the id of one of these runs: that of a lost attempt, if there is one.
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
  if blocker then return run_of_holder(blocker) end
end

-- Gives a new run an overlap lock, or else puts it into the wait queue. Returns whether it got the lock.
local function lock_or_wait(profile, job, overlap, id)
  if overlap == 'allow' then
    -- Runs can be waiting only if the job's `overlap` has been changed since they came.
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
