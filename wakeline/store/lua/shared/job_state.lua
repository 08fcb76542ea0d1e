-- Takes a job off the schedule, and keeps the indexes of watchers up to date. A watcher is in those indexes only while
-- it is scheduled, except that save_job.lua lets it go on hearing its event in a pause that ends.
-- uses: change, items, job_changes

-- Returns the policy of the job with this key. It is empty if there is no such job.
local function policy_of(name)
  return cjson.decode(call('HGET', name, 'policy') or '{}')
end

local function has_active_hours(policy)
  for _, need in ipairs(policy.needs or {}) do
    if need == 'active_hours' then return true end
  end
  return false
end

local function unindex_watcher(profile, id)
  local topic = policy_of(key.job(profile, id)).listens
  if topic then call('SREM', key.listeners(profile, topic), id) end
  if call('HDEL', key.watchers(), profile .. '/' .. id) == 1 then call('INCR', key.watch_version()) end
end

local function index_watcher(profile, id)
  local policy = policy_of(key.job(profile, id))
  if policy.listens then call('SADD', key.listeners(profile, policy.listens), id) end
  if policy.checked_by then
    call('HSET', key.watchers(), profile .. '/' .. id, policy.checked_by)
    call('INCR', key.watch_version())
  end
end

-- Makes a watcher start afresh. With the new epoch, the reports of checks that are still under way are refused.
local function forget_baseline(name)
  call('HDEL', name, 'baseline', 'trouble', 'streak', 'fired_at', 'checked_at')
  call('HSET', name, 'epoch', call('INCR', key.order()))
end

-- Takes a job off the schedule. `state` is 'paused' or 'completed', and only a pause has a `reason`.
local function stop_job(profile, id, state, reason)
  local name, before = key.job(profile, id), version_of(profile, id)
  unindex_watcher(profile, id)
  forget_change(name)
  write(name, { state = state, paused_reason = reason, revision = call('INCR', key.order()) })
  call('HDEL', name, 'next_run_at', 'warn_at', 'trouble', 'pause')
  call('ZREM', key.due(), profile .. '/' .. id)
  keep_change(profile, id, before, { by = { via = 'wakeline' } })
end
