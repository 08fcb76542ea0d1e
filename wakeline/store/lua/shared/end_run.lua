-- The end of an attempt: a retry, or the run's last status.
-- uses: overlap, job_state, transcript, metrics

local FAILURES = { failed = true, timed_out = true, lost = true }
local MAX_BACKOFF = 3600000
-- Long enough for whoever follows the output to read its end.
local LOG_AFTERLIFE = 30000

local function read_run(profile, id)
  local run = read(key.run(profile, id), 'job_id', 'status', 'attempt', 'policy', 'worker', 'trigger',
    'started_at', 'cancel', 'ended', 'bytes', 'sender')
  run.attempt = tonumber(run.attempt or 0)
  return run
end

-- `result` has status, and may have reason, exit_code, stdout, stderr, output, notes, tool_calls, response
-- and outage.
local function store_result(profile, id, run, result)
  local name = key.run(profile, id)
  local bytes = #(result.stdout or '') + #(result.stderr or '') + #(result.output or '')
    + #(result.tool_calls or '')
  if bytes > 0 or run.bytes then call('INCRBY', key.output_bytes(profile), bytes - (run.bytes or 0)) end
  call('HDEL', name, 'reason', 'exit_code', 'output', 'stdout', 'stderr', 'notes', 'tool_calls', 'response',
    'token', 'decided', 'outage', 'waiting_for', 'wait_until', 'script_output')
  write(name, result)
  write(name, { bytes = bytes, finished_at = now })
  call('ZREM', key.leases(), profile .. '/' .. id)
end

local function leave_queue(profile, id, run)
  call('ZREM', key.pending(), profile .. '/' .. id)
  call('LREM', key.wait_queue(profile, run.job_id), 1, id)
  release_lock(profile, run.job_id, id)
  if run.trigger == 'chat' and call('EXISTS', key.overlap_locks(profile, run.job_id)) == 0 then
    call('SREM', key.turn_jobs(profile), run.job_id)
  end
end

-- The ids of a job's queued runs, those in line first, so that ending them starts no other.
local function queued_runs(profile, job)
  local ids = call('LRANGE', key.wait_queue(profile, job), 0, -1)
  for _, id in ipairs(call('HKEYS', key.overlap_locks(profile, job))) do
    if call('HGET', key.run(profile, id), 'status') == 'queued' then ids[#ids + 1] = id end
  end
  return ids
end

-- A skipped run does not count towards its job's limit, so a job that it completed goes on.
local function uncount(profile, id, run)
  local name, fired = key.job(profile, run.job_id), read(key.run(profile, id), 'ended_job', 'following')
  local state = call('HGET', name, 'state')
  if not state or run.trigger == 'manual' then return end
  call('HINCRBY', name, 'fires', -1)
  call('HSET', name, 'revision', call('INCR', key.order()))
  if fired.ended_job ~= 'limit' then return end
  call('HDEL', key.run(profile, id), 'ended_job')
  if state == 'completed' and (fired.following or policy_of(name).trigger) then
    write(name, { state = 'scheduled', next_run_at = fired.following })
    watch(profile, run.job_id)
    call('ZADD', key.due(), now, profile .. '/' .. run.job_id)
  end
end

local end_run

-- A paused job starts nothing more, except by hand.
local function drop_scheduled_runs(profile, job)
  for _, id in ipairs(queued_runs(profile, job)) do
    local run = read_run(profile, id)
    if run.trigger ~= 'manual' and run.attempt > 0 then
      end_run(profile, id, run, { status = 'cancelled', reason = 'its job was paused before the retry' })
    elseif run.trigger ~= 'manual' then
      write(key.run(profile, id), { status = 'skipped', reason = 'off', finished_at = now, decided = 1 })
      call('HDEL', key.run(profile, id), 'waiting_for', 'wait_until', 'script_output')
      count_run(profile, policy_in(run.policy), 'skipped', 'off')
      call('HINCRBY', key.job(profile, job), 'fires', -1)
      leave_queue(profile, id, run)
    end
  end
end

-- How long the job's runs may take, as far as the past shows. A long run counts half as much after a month.
local function longest_run(job, took)
  local MONTH = 30 * 86400000
  local age = math.max(now - (job.last_run_at or now), 0)
  return math.floor(math.max(took, (job.longest or 0) * 0.5 ^ (age / MONTH)))
end

local function note_on_job(profile, id, run, result)
  local name, status = key.job(profile, run.job_id), result.status
  local job = read(name, 'state', 'policy', 'last_run_id', 'last_status', 'last_run_at', 'longest', 'outage')
  -- A late result must not pass for the job's latest.
  if not job.state or (run.status == 'lost' and job.last_run_id ~= id) then return end
  -- A cancelled run says nothing of whether a failing job works again.
  if status == 'cancelled' and FAILURES[job.last_status] and job.last_run_id ~= id then return end
  local took = math.max(now - (run.started_at or now), 0)
  local ended_by_itself = status == 'succeeded' or (status == 'failed' and result.exit_code)
  write(name, {
    last_run_id = id, last_status = status, last_run_at = run.started_at or now, last_took = took,
    last_success_at = status == 'succeeded' and now or nil,
    longest = ended_by_itself and longest_run(job, took) or nil,
  })
  -- An outage is not the job's fault, so it does not count towards `pause_after`.
  if result.outage then return end
  if job.outage then call('HDEL', name, 'outage', 'outage_cause', 'gave_up_at') end
  if status == 'succeeded' then
    -- A run that its script kept from the model says nothing of whether the model works again.
    local gated = policy_in(run.policy).asks_model and call('HEXISTS', key.run(profile, id), 'usage') == 0
    if not gated then call('HDEL', name, 'failures') end
  elseif FAILURES[status] and run.status ~= 'lost' then
    local failures, most = call('HINCRBY', name, 'failures', 1), policy_in(job.policy).pause_after
    if most > 0 and failures >= most and job.state == 'scheduled' then
      stop_job(profile, run.job_id, 'paused')
      call('HSET', name, 'paused_reason', 'it failed ' .. failures .. ' times in a row')
      call('HSET', key.run(profile, id), 'ended_job', 'paused')
      drop_scheduled_runs(profile, run.job_id)
    end
  end
end

local function raise_run_events(profile, id, run, result)
  local event = result.status == 'succeeded' and 'run.succeeded' or FAILURES[result.status] and 'run.failed'
  if not event then return end
  local line = 'Run ' .. id .. ' of job ' .. run.job_id .. ': ' .. result.status
  if result.reason then line = line .. ' (' .. result.reason .. ')' end
  raise_event(profile, event, { line }, id)
  raise_event(profile, event .. ':' .. run.job_id, { line }, id)
  -- A trigger may give the job's name instead, unless that is a job's id.
  local name = call('HGET', key.job(profile, run.job_id), 'name')
  if name and call('EXISTS', key.job(profile, name)) == 0 then
    raise_event(profile, event .. ':' .. name, { line }, id)
  end
end

-- Both lines go in at the turn's end, so that the next turn sees them in order, and once.
local function transcribe_turn(profile, id, run, result, talk)
  local job = cjson.decode(call('HGET', key.run(profile, id), 'job'))
  -- It was no command after all, and the agent's turn has the line.
  if job.command and result.status == 'succeeded' and (result.output or '') == '' then return end
  transcribe(profile, talk, 'user', job.prompt or job.command, run.sender)
  if (result.output or '') ~= '' then transcribe(profile, talk, 'assistant', result.output) end
end

function end_run(profile, id, run, result)
  local policy = policy_in(run.policy)
  store_result(profile, id, run, result)
  count_run(profile, policy, result.status, result.reason)
  if FAILURES[result.status] then
    call('ZADD', key.failed_runs(profile), call('ZSCORE', key.runs(profile), id) or 0, id)
  elseif run.status == 'lost' then
    call('ZREM', key.failed_runs(profile), id)
  end
  call('PEXPIRE', key.log(profile, id), LOG_AFTERLIFE)
  leave_queue(profile, id, run)
  if result.status == 'skipped' then uncount(profile, id, run) end
  if run.attempt > 0 then note_on_job(profile, id, run, result) end
  if policy.until_done and result.response and cjson.decode(result.response).outcome == 'done'
    and call('EXISTS', key.job(profile, run.job_id)) == 1 then
    stop_job(profile, run.job_id, 'completed')
    drop_scheduled_runs(profile, run.job_id)
  end
  if not policy.transcript then
    raise_run_events(profile, id, run, result)
  elseif run.status ~= 'lost' then
    transcribe_turn(profile, id, run, result, policy.transcript)
  end
  add_event(profile, 'run', id, 'status', result.status)
end

-- `interrupted`: its worker died or was stopped, which alone makes a chat's turn run again.
local function end_attempt(profile, id, run, result, interrupted)
  local policy = policy_in(run.policy)
  local state = call('HGET', key.job(profile, run.job_id), 'state')
  local wanted = not run.cancel and state and (state ~= 'paused' or run.trigger == 'manual')
  -- Nobody knows how long a lost attempt took, and a skipped one did no work.
  if result.status ~= 'lost' and result.status ~= 'skipped' then
    observe(profile, 'duration', policy, now - run.started_at)
  end
  if policy.transcript then wanted = interrupted and not run.cancel end
  if not (FAILURES[result.status] and wanted and run.attempt <= policy.retries) then
    return end_run(profile, id, run, result)
  end
  local name = key.run(profile, id)
  count_metric(profile, 1, 'retries', policy.kind)
  local attempts = cjson.decode(call('HGET', name, 'earlier_attempts') or '[]')
  attempts[#attempts + 1] = {
    attempt = run.attempt, status = result.status, reason = result.reason, exit_code = result.exit_code,
    worker = run.worker, started_at = run.started_at, finished_at = now,
  }
  store_result(profile, id, run, result)
  write(name, { status = 'queued', earlier_attempts = cjson.encode(attempts) })
  call('HDEL', name, 'finished_at')
  make_ready_at(profile, id, now + math.min(policy.retry_delay * 2 ^ (run.attempt - 1), MAX_BACKOFF))
end
