-- Writes a new run, or the record of a skipped slot. Here `job` is {id, job, policy}, the last two in JSON.
-- uses: overlap, job_state, metrics, run_history

local function add_run(profile, job, id, fields)
  fields.job_id, fields.job, fields.policy, fields.created_at = job.id, job.job, job.policy, now
  write(key.run(profile, id), fields)
  local order = call('INCR', key.order())
  call('ZADD', key.runs(profile), order, id)
  call('ZADD', key.job_runs(profile, history_of(fields)), order, id)
  call('SADD', key.grown(profile), history_of(fields))
  if policy_in(job.policy).wake and not fields.is_try then call('ZADD', key.ledger(profile), order, id) end
end

local function add_skip(profile, job, id, fields)
  fields.status, fields.finished_at, fields.decided = 'skipped', now, 1
  count_run(profile, policy_in(job.policy), 'skipped', fields.reason, fields.slots)
  add_run(profile, job, id, fields)
end

-- Turns one slot into a run or an overlap skip. Returns whether the job has reached its limit of runs.
local function fire_slot(profile, job, id, at, trigger, catching_up)
  local policy = policy_in(job.policy)
  if not catching_up and overlaps(profile, job.id, policy, at) then
    local blocker = note_blocking(profile, job.id, policy)
    add_skip(profile, job, id, { trigger = trigger, scheduled_at = at, reason = 'overlap', blocked_by = blocker })
    return false
  end
  local fires = call('HINCRBY', key.job(profile, job.id), 'fires', 1)
  local is_last = policy.limit > 0 and fires >= policy.limit
  local fields = { status = 'queued', trigger = trigger, scheduled_at = at }
  if is_last then fields.ended_job = 'limit' end
  if policy.trigger then
    fields.change, fields.depth = take_change(key.job(profile, job.id))
    take_items(profile, job.id, id, fields)
  end
  add_run(profile, job, id, fields)
  lock_or_wait(profile, job.id, policy.overlap, id)
  if is_last then stop_job(profile, job.id, 'completed') end
  return is_last
end
