-- The claim's part of named_lock.lua: gives a run its job's `lock`, or puts it into the line for it.
-- uses: named_lock

-- Returns true if the run now has the lock. `policy_json` is its job's policy, and `size` is how many runs may hold it.
local function take_named_lock(profile, id, policy_json, size)
  -- A waiting run is called when its turn comes. It also looks by itself this often, which the auditor relies on.
  local LOOK_AGAIN = 30000
  -- A run that is called and does not come within this time lets the runs of other queues pass. Its machine may be off.
  local PATIENCE = 20000
  local name, policy = key.run(profile, id), policy_in(policy_json)
  local lock = policy.lock
  local holders, line = key.lock_holders(profile, lock), key.lock_line(profile, lock)

  local free, holder = size, nil
  for _, other in ipairs(call('SMEMBERS', holders)) do
    if not holds_named_lock(profile, other, lock) then
      call('SREM', holders, other)
    elseif other == id then
      return true -- as with `overlap`, a retry may start beside its own lost attempt
    else
      free, holder = free - 1, other
    end
  end

  write(name, { waiting_for = 'lock', policy = policy_json })
  call('HDEL', name, 'lock_called_at', 'wait_until')
  call('ZADD', line, call('ZSCORE', key.runs(profile), id) or 0, id)
  local uncalled = 0
  visit_lock_line(profile, lock, function(other, run)
    if other == id or free <= 0 then return true end
    local is_absent = run.lock_called_at and math.abs(now - run.lock_called_at) > PATIENCE
      and policy_in(run.policy).broker_queue ~= policy.broker_queue
    if not is_absent then free = free - 1 end
    if not run.lock_called_at then uncalled = uncalled + 1 end
  end)
  for _ = 1, uncalled do call_next_in_line(profile, lock) end

  if free > 0 then
    call('ZREM', line, id)
    call('HDEL', name, 'waiting_for', 'reason', 'lock_since')
    call('SADD', holders, id)
    if free > 1 then call_next_in_line(profile, lock) end
    return true
  end
  local reason = 'an earlier run is next in line for lock ' .. lock
  if holder then
    local job = cjson.decode(call('HGET', key.run(profile, holder), 'job'))
    reason = 'lock ' .. lock .. ' is held by job ' .. job.name .. ' (run ' .. holder .. ')'
  end
  call('HSET', name, 'reason', reason)
  call('HSETNX', name, 'lock_since', now)
  make_ready_at(profile, id, now + LOOK_AGAIN)
  return false
end
