-- Fires the jobs that run `after` another, or records them as skipped, in the step that ends that job's run.
-- Such a later job has a field `link:JOB` for each job that it names, once a run of that job has ended.
-- uses: new_run

local function read_later_job(profile, id)
  local job = read(key.job(profile, id), 'job', 'policy', 'state', 'name')
  job.id = id
  return job
end

-- A script has no random numbers, so the id comes from the run that led to this one, and from a counter.
local function chained_run_id(earlier_run)
  return string.sub(redis.sha1hex(earlier_run .. '/' .. call('INCR', key.order())), 1, 16)
end

-- Whether the job has a run that has yet to end. A try does not count, since its end tells no later job.
-- With `slot`, only a run that was scheduled for that time counts.
local function is_under_way(profile, job_id, slot)
  for _, holder in ipairs(call('HKEYS', key.overlap_locks(profile, job_id))) do
    local run = read(key.run(profile, holder), 'status', 'is_try', 'scheduled_at')
    if run.status and not run.is_try and (not slot or run.scheduled_at == slot) then return true end
  end
  return false
end

-- Records a skip for each of these jobs, and for all that come after them. `run_id` is the run that ended, if one
-- did, and `cause` says what broke the chain. Returns the names of the skipped jobs.
local function skip_chain(profile, ids, run_id, cause)
  local seen, names, position = {}, {}, 1
  while ids[position] do
    local id = ids[position]
    position = position + 1
    local job = not seen[id] and read_later_job(profile, id)
    seen[id] = true
    if job and job.job and job.state ~= 'completed' then
      add_skip(profile, job, chained_run_id(run_id or id .. now), {
        trigger = 'after', scheduled_at = now, reason = 'upstream', skip_cause = cause, started_by = run_id,
      })
      names[#names + 1] = job.name
      for _, later in ipairs(call('SMEMBERS', key.later_jobs(profile, id))) do ids[#ids + 1] = later end
    end
  end
  return names
end

-- Whether one of the jobs that this job names may still end a run, and so fire it or skip it.
local function may_hear_of_run(profile, id)
  for _, earlier_id in ipairs(policy_of(key.job(profile, id)).after or {}) do
    if call('HGET', key.job(profile, earlier_id), 'state') == 'scheduled' then return true end
  end
  return false
end

-- A paused job has no runs whose end could skip the jobs after it. So those are recorded as skipped once, when the
-- pause begins. A job in the middle of a chain still has its turns, and note_link_success records those.
local function skip_chain_for_pause(profile, id)
  local job = read_later_job(profile, id)
  if policy_in(job.policy).after then return end
  local stranded = {}
  for _, later_id in ipairs(call('SMEMBERS', key.later_jobs(profile, id))) do
    local is_scheduled = call('HGET', key.job(profile, later_id), 'state') == 'scheduled'
    if is_scheduled and not may_hear_of_run(profile, later_id) then stranded[#stranded + 1] = later_id end
  end
  skip_chain(profile, stranded, nil, 'job ' .. job.name .. ' is paused')
end

-- Notes a success on one later job, and fires it if each job that it names has succeeded.
local function note_link_success(profile, job, run_id, run)
  local name, named = key.job(profile, job.id), policy_in(job.policy).after
  local has_recovered = call('HGET', name, 'link:' .. run.job_id) == 'failed'
  call('HSET', name, 'link:' .. run.job_id, run_id)
  local slot = call('HGET', key.run(profile, run_id), 'scheduled_at')

  local inputs, is_complete = {}, true
  for _, id in ipairs(named) do
    local success = call('HGET', name, 'link:' .. id)
    local is_busy = is_under_way(profile, id)
    -- Another job's success may date from a round that failed, or from a run by hand. If that job is at work on this
    -- round, it is waited for. To wait for any run would never end with jobs whose runs always overlap.
    local is_in_round = is_busy and (has_recovered or is_under_way(profile, id, slot))
    if is_in_round and id ~= run.job_id and success ~= 'failed' then
      call('HDEL', name, 'link:' .. id)
      success = nil
    end
    if success and success ~= 'failed' then
      inputs[id] = success
    else
      is_complete = false
      local other = read(key.job(profile, id), 'state', 'name')
      if other.state ~= 'scheduled' and not is_busy then
        local cause = 'job ' .. (other.name or id) .. ' is ' .. (other.state or 'removed')
        return skip_chain(profile, { job.id }, run_id, cause)
      end
    end
  end
  if not is_complete then return end

  for _, id in ipairs(named) do call('HDEL', name, 'link:' .. id) end
  local new_id = chained_run_id(run_id)
  if job.state == 'paused' then
    add_skip(profile, job, new_id, { trigger = 'after', scheduled_at = now, reason = 'off', started_by = run_id })
    local later = call('SMEMBERS', key.later_jobs(profile, job.id))
    return skip_chain(profile, later, run_id, 'job ' .. job.name .. ' is paused')
  end
  call('HSET', name, 'revision', call('INCR', key.order()))
  fire_slot(profile, job, new_id, now, 'after')
  -- The depth is passed on, so that a loop which leads through an event and a chain ends too.
  local depth = call('HGET', key.run(profile, run_id), 'depth') or nil
  write(key.run(profile, new_id), { started_by = run_id, inputs = cjson.encode(inputs), depth = depth })
end

-- Goes on with the chain behind a run that has ended with `status`. `run` is what read_run returned before that.
local function continue_chain(profile, id, run, status)
  local later = call('SMEMBERS', key.later_jobs(profile, run.job_id))
  if #later == 0 then return end
  table.sort(later)
  if status == 'succeeded' then
    for _, later_id in ipairs(later) do
      local job = read_later_job(profile, later_id)
      if job.job and job.state ~= 'completed' then note_link_success(profile, job, id, run) end
    end
    return
  end
  if run.status == 'lost' then return end -- the chain was stopped when the run was taken for lost

  -- A run that has started may have spoilt what an earlier success left, so that success no longer counts.
  if run.attempt > 0 and status ~= 'skipped' then
    for _, later_id in ipairs(later) do
      local name = key.job(profile, later_id)
      if call('EXISTS', name) == 1 then call('HSET', name, 'link:' .. run.job_id, 'failed') end
    end
  end
  local outcome = ({ failed = 'failed', timed_out = 'timed out' })[status] or 'was ' .. status
  local job_name = call('HGET', key.job(profile, run.job_id), 'name') or run.job_id
  local skipped = skip_chain(profile, later, id, 'job ' .. job_name .. ' ' .. outcome)
  if #skipped > 0 then call('HSET', key.run(profile, id), 'skipped_jobs', cjson.encode(skipped)) end
end
