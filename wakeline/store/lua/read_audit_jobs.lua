-- Reads what the auditor needs to know of some jobs. It judges nothing.
-- keys: job, jobs, named, due, boot_jobs, listeners, watchers, watch_lease, overlap_locks, wait_queue, run, pending,
--       leases, lost_attempts, outages, conversation, job_runs, later_jobs, lock_holders, hook_tokens
-- args: profile, ids
-- returns: for each job, the fields of JobFacts, in audit/facts.py
-- uses: named_lock
local profile = args.profile

local lost_until = {}
for lost_attempt, deadline in pairs(as_table(call('ZRANGE', key.lost_attempts(), 0, -1, 'WITHSCORES'))) do
  lost_until[string.match(lost_attempt, '^[^/]+/[^/]+/([^/]+)') or ''] = deadline
end

local function holder_facts(holder)
  local id = string.match(holder, '^[^#]+')
  local run = read(key.run(profile, id), 'status', 'created_at', 'ready_at', 'scheduled_at', 'started_at', 'worker',
    'waiting_for', 'wait_until', 'reason', 'outage_since', 'blocks_since', 'trigger', 'lock_since')
  if run.waiting_for ~= 'lock' then run.lock_since = nil end
  run.run_id, run.is_lost_attempt, run.lost_until = id, holder ~= id, lost_until[holder]
  run.lease_ends = call('ZSCORE', key.leases(), profile .. '/' .. id) or nil
  local index = key.pending()
  if run.waiting_for == 'approval' then index = key.questions() end
  run.is_pending = call('ZSCORE', index, profile .. '/' .. id) ~= false
  return run
end

local function source_facts(id)
  local source = read(key.job(profile, id), 'name', 'state', 'last_run_at', 'pause', 'paused_reason')
  source.id, source.is_busy = id, call('EXISTS', key.overlap_locks(profile, id)) == 1
  return source
end

local function add_link_facts(facts, policy)
  facts.is_listed, facts.sources = true, {}
  for _, id in ipairs(policy.after) do
    if call('SISMEMBER', key.later_jobs(profile, id), facts.id) == 0 then facts.is_listed = false end
    local source, success = source_facts(id), call('HGET', key.job(profile, facts.id), 'link:' .. id)
    source.has_succeeded = success and success ~= 'failed'
    if source.state then table.insert(facts.sources, source) end
  end
end

local function add_lock_facts(facts, policy)
  facts.lock_holders = {}
  for _, id in ipairs(call('SMEMBERS', key.lock_holders(profile, policy.lock))) do
    if holds_named_lock(profile, id, policy.lock) then
      local run = read(key.run(profile, id), 'job_id', 'status', 'started_at')
      local job = read(key.job(profile, run.job_id), 'name', 'longest')
      run.run_id, run.job_name, run.longest = id, job.name or run.job_id, job.longest
      table.insert(facts.lock_holders, run)
    end
  end
end

-- The jobs that an event such as run.succeeded:backup stands for: the one with that id, else those of that name.
local function sources_of(reference)
  local ids = { reference }
  if call('EXISTS', key.job(profile, reference)) == 0 then ids = call('SMEMBERS', key.named(profile, reference)) end
  local sources = {}
  for i, id in ipairs(ids) do sources[i] = source_facts(id) end
  return sources
end

local function add_trigger_facts(facts, policy)
  local reference = profile .. '/' .. facts.id
  facts.has_url = call('HEXISTS', key.hook_tokens(profile), facts.id) == 1
  if policy.listens then
    facts.is_listed = call('SISMEMBER', key.listeners(profile, policy.listens), facts.id) == 1
    local source = string.match(policy.listens, '^event:run%.%l+:(.+)$')
    if source then facts.sources = sources_of(source) end
  elseif policy.after then
    add_link_facts(facts, policy)
  elseif policy.checked_by then
    facts.is_listed = call('HGET', key.watchers(), reference) == policy.checked_by
    facts.checked_at = call('HGET', key.job(profile, facts.id), 'checked_at') or nil
    facts.checked_until = call('HGET', key.watch_lease(policy.checked_by), 'ends') or nil
  else
    facts.is_listed = call('SISMEMBER', key.boot_jobs(), reference) == 1
  end
end

local function add_wake_facts(facts, policy)
  local switch = read(key.conversation(profile, policy.talk), 'off', 'off_until')
  if not switch.off and not switch.off_until then return end
  -- While its chat's wakes are off, a wake is as good as paused. So it counts as resumed only when they come on.
  local off_ended = earlier(now, tonumber(switch.off_until))
  facts.scheduled_since = math.max(off_ended, tonumber(facts.job.scheduled_since or 0))
  if facts.job.expected_since then facts.expected_since = math.max(off_ended, tonumber(facts.job.expected_since)) end
  local last_id = call('ZRANGE', key.job_runs(profile, facts.id), -1, -1)[1]
  if switch.off and last_id then
    local run = read(key.run(profile, last_id), 'reason', 'finished_at')
    facts.wakes_off_until = switch.off_until
    if run.reason == 'off' then facts.skipped_as_off_at = run.finished_at end
  end
end

local function job_facts(id)
  local job = read(key.job(profile, id), 'job', 'policy', 'state', 'created_at', 'next_run_at', 'fires', 'source',
    'last_success_at', 'last_status', 'scheduled_since', 'longest', 'trouble', 'trouble_since', 'outage',
    'outage_cause', 'gave_up_at', 'pause', 'passed_until', 'expected_since', 'chance_at', 'paused_at', 'pinged_at')
  local facts = { id = id, job = job, holders = {}, due_at = call('ZSCORE', key.due(), profile .. '/' .. id) or nil }
  for i, holder in ipairs(call('HKEYS', key.overlap_locks(profile, id))) do
    facts.holders[i] = holder_facts(holder)
  end
  local first_waiting = call('LINDEX', key.wait_queue(profile, id), 0)
  if first_waiting then facts.wait_queue_since = call('HGET', key.run(profile, first_waiting), 'created_at') or now end
  if job.outage then facts.outage_since = call('HGET', key.outages(), job.outage) or nil end

  if job.job then
    local is_readable, policy = pcall(policy_in, job.policy)
    if is_readable then add_trigger_facts(facts, policy) end
    if is_readable and policy.wake then add_wake_facts(facts, policy) end
    if is_readable and policy.lock and facts.holders[1] then add_lock_facts(facts, policy) end
  else
    -- A chat's turn has no stored job, and nor has the run of a removed job. The run holds a copy of it.
    local run_id = first_waiting
    if facts.holders[1] then run_id = facts.holders[1].run_id end
    if run_id then facts.job_of_run = call('HGET', key.run(profile, run_id), 'job') or nil end
    facts.is_listed = call('ZSCORE', key.jobs(profile), id) ~= false
  end
  job.policy = nil
  return facts
end

local all = {}
for i, id in ipairs(args.ids) do all[i] = job_facts(id) end
return all
