-- Ends an attempt or a run: stores the result, queues a retry or notes the outcome on the job, and tells the bridge.
-- uses: overlap, job_state, transcript, metrics, question, named_lock, chain

local FAILURES = { failed = true, timed_out = true, lost = true }
local MAX_BACKOFF = 3600000
-- A run that brings down each worker that takes it must end at some point.
local MAX_RESUMES = 10
-- How long a run's live output is kept after its end, so that whoever follows it can read the rest.
local KEEP_LOG = 30000

local function read_run(profile, id)
  local run = read(key.run(profile, id), 'job_id', 'status', 'attempt', 'policy', 'worker', 'trigger',
    'started_at', 'cancel', 'ended', 'bytes', 'sender', 'is_try', 'asking', 'journal_bytes', 'journal_is_full',
    'between_steps', 'resumes')
  run.attempt = tonumber(run.attempt or 0)
  run.resumes = tonumber(run.resumes or 0)
  return run
end

-- Stores a result in place of any earlier one, and ends the run's lease. `result` has `status`, and may have
-- reason, exit_code, stdout, stderr, output, notes, tool_calls, files, response, outage, prompt and tools_offered.
local function store_result(profile, id, run, result)
  local name = key.run(profile, id)
  local bytes = #(result.stdout or '') + #(result.stderr or '') + #(result.output or '')
    + #(result.tool_calls or '') + #(result.prompt or '') + (run.journal_bytes or 0)
  if bytes > 0 or run.bytes then call('INCRBY', key.output_bytes(profile), bytes - (run.bytes or 0)) end
  call('HDEL', name, 'reason', 'exit_code', 'output', 'stdout', 'stderr', 'notes', 'tool_calls', 'response',
    'token', 'decided', 'outage', 'waiting_for', 'wait_until', 'files', 'output_file', 'skipped_jobs')
  write(name, result)
  write(name, { bytes = bytes, finished_at = now })
  call('ZREM', key.leases(), profile .. '/' .. id)
  local lock = policy_in(run.policy).lock
  if lock then leave_named_lock(profile, id, lock) end
end

-- Takes an ended run out of the queues, and frees its overlap lock for the job's next run.
local function leave_queue(profile, id, run)
  call('ZREM', key.pending(), profile .. '/' .. id)
  call('LREM', key.wait_queue(profile, run.job_id), 1, id)
  release_lock(profile, run.job_id, id)
  if run.trigger == 'chat' and call('EXISTS', key.overlap_locks(profile, run.job_id)) == 0 then
    call('SREM', key.turn_jobs(profile), run.job_id)
  end
end

-- Returns the ids of a job's queued runs. Those in the wait queue come first, so that a caller which ends them in
-- this order hands the overlap lock to none of them.
local function queued_runs(profile, job)
  local ids = call('LRANGE', key.wait_queue(profile, job), 0, -1)
  for _, id in ipairs(call('HKEYS', key.overlap_locks(profile, job))) do
    if call('HGET', key.run(profile, id), 'status') == 'queued' then ids[#ids + 1] = id end
  end
  return ids
end

-- Takes a skipped run off its job's count of runs. If that run had completed the job, the job is scheduled again.
local function uncount_run(profile, id, run)
  local name, fired = key.job(profile, run.job_id), read(key.run(profile, id), 'ended_job', 'following')
  local state = call('HGET', name, 'state')
  if not state or run.trigger == 'manual' then return end
  call('HINCRBY', name, 'fires', -1)
  call('HSET', name, 'revision', call('INCR', key.order()))
  if fired.ended_job ~= 'limit' then return end
  call('HDEL', key.run(profile, id), 'ended_job')
  if state == 'completed' and (fired.following or policy_of(name).trigger or policy_of(name).after) then
    local before = version_of(profile, run.job_id)
    write(name, { state = 'scheduled', next_run_at = fired.following })
    keep_change(profile, run.job_id, before, { by = { via = 'wakeline' } })
    index_watcher(profile, run.job_id)
    call('ZADD', key.due(), now, profile .. '/' .. run.job_id)
  end
end

-- This is declared here and defined below, because end_run and drop_scheduled_runs call each other.
local end_run

-- Ends the queued runs of a job that was paused or has ended. Runs that were started by hand stay.
local function drop_scheduled_runs(profile, job)
  for _, id in ipairs(queued_runs(profile, job)) do
    local run = read_run(profile, id)
    if run.trigger ~= 'manual' and run.attempt > 0 then
      end_run(profile, id, run, { status = 'cancelled', reason = 'its job was paused before the retry' })
    elseif run.trigger ~= 'manual' and (run.journal_bytes or run.asking) then
      end_run(profile, id, run, { status = 'cancelled', reason = 'its job was paused or has ended while it waited' })
    elseif run.trigger ~= 'manual' then
      write(key.run(profile, id), { status = 'skipped', reason = 'off', finished_at = now, decided = 1 })
      call('HDEL', key.run(profile, id), 'waiting_for', 'wait_until')
      local policy = policy_in(run.policy)
      count_run(profile, policy, 'skipped', 'off')
      call('HINCRBY', key.job(profile, job), 'fires', -1)
      leave_queue(profile, id, run)
      if policy.lock then leave_named_lock(profile, id, policy.lock) end
      continue_chain(profile, id, run, 'skipped')
    end
  end
end

-- Returns the new value of a job's `longest`, given how long its latest run took. The old value halves each month.
local function longest_run(job, took)
  local MONTH = 30 * 86400000
  local age = math.max(now - (job.last_run_at or now), 0)
  local faded = (job.longest or 0) * 0.5 ^ (age / MONTH)
  return math.floor(math.max(took, faded))
end

-- Counts one more failure in a row, and pauses the job if that reaches its `pause_after`.
local function count_failure(profile, id, run, job)
  local name = key.job(profile, run.job_id)
  local failures = call('HINCRBY', name, 'failures', 1)
  local limit = policy_in(job.policy).pause_after
  if limit > 0 and failures >= limit and job.state == 'scheduled' then
    stop_job(profile, run.job_id, 'paused', 'it failed ' .. failures .. ' times in a row')
    call('HSET', key.run(profile, id), 'ended_job', 'paused')
    drop_scheduled_runs(profile, run.job_id)
  end
end

-- Notes a run's outcome on its job: the `last_*` fields, and the count of failures.
local function note_on_job(profile, id, run, result)
  local name, status = key.job(profile, run.job_id), result.status
  local job = read(name, 'state', 'policy', 'last_run_id', 'last_status', 'last_run_at', 'longest', 'outage')
  if not job.state then return end
  -- The late result of a lost run must not replace the outcome of a newer run.
  if run.status == 'lost' and job.last_run_id ~= id then return end
  -- A cancelled run does not show that a failing job works again, so the failure stays its last status.
  if status == 'cancelled' and FAILURES[job.last_status] and job.last_run_id ~= id then return end
  local took = math.max(now - (run.started_at or now), 0)
  local latest = { last_run_id = id, last_status = status, last_run_at = run.started_at or now, last_took = took }
  if status == 'succeeded' then latest.last_success_at = now end
  local ended_by_itself = status == 'succeeded' or (status == 'failed' and result.exit_code)
  if ended_by_itself then latest.longest = longest_run(job, took) end
  write(name, latest)
  -- An outage is not the job's fault, so it does not count towards `pause_after`.
  if result.outage then return end
  if job.outage then call('HDEL', name, 'outage', 'outage_cause', 'gave_up_at') end
  if status == 'succeeded' then
    -- An agent job's script can end the run before the model is asked. That does not show that the model works again.
    local skipped_model = policy_in(run.policy).asks_model and call('HEXISTS', key.run(profile, id), 'usage') == 0
    if not skipped_model then call('HDEL', name, 'failures') end
  elseif FAILURES[status] and run.status ~= 'lost' then
    count_failure(profile, id, run, job)
  end
end

-- Tells the jobs that wait for this run's end: those that run after its job, and those that wait for an event.
local function tell_waiting_jobs(profile, id, run, result)
  -- A ping that only brings a log, or comes during a pause, stands for no run of the other machine's job.
  if run.trigger == 'ping' and result.status == 'skipped' then return end
  local event = 'run.failed'
  if result.status == 'succeeded' then event = 'run.succeeded' end
  local name, topic = call('HGET', key.job(profile, run.job_id), 'name'), 'event:' .. event
  -- For most runs no job waits, which this finds out in one call.
  local indexes = call('EXISTS', key.later_jobs(profile, run.job_id), key.listeners(profile, topic),
    key.listeners(profile, topic .. ':' .. run.job_id), key.listeners(profile, topic .. ':' .. (name or '')))
  if indexes == 0 then return end

  continue_chain(profile, id, run, result.status)
  if result.status ~= 'succeeded' and not FAILURES[result.status] then return end
  local line = 'Run ' .. id .. ' of job ' .. run.job_id .. ': ' .. result.status
  if result.reason then line = line .. ' (' .. result.reason .. ')' end
  raise_event(profile, event, { line }, id)
  raise_event(profile, event .. ':' .. run.job_id, { line }, id)
  -- A trigger may name the job by its name too, unless that name is also the id of a job.
  if name and call('EXISTS', key.job(profile, name)) == 0 then
    raise_event(profile, event .. ':' .. name, { line }, id)
  end
end

-- Adds a person's message and its reply to the transcript. Both go in when the turn ends, so that the next turn
-- sees them once, and in order.
local function transcribe_turn(profile, id, run, result, conversation)
  local began_with = call('HGET', key.conversation(profile, conversation), 'began_with')
  if began_with and tonumber(call('ZSCORE', key.runs(profile), id) or 0) <= tonumber(began_with) then return end
  local job = cjson.decode(call('HGET', key.run(profile, id), 'job'))
  local has_reply = (result.output or '') ~= ''
  -- A slash command with no reply was no command after all. The message has gone on to the agent, whose turn will
  -- transcribe it.
  if job.command and result.status == 'succeeded' and not has_reply then return end
  transcribe(profile, conversation, 'user', result.as_read or job.prompt or job.command, run.sender)
  if has_reply then transcribe(profile, conversation, 'assistant', result.output) end
end

-- Gives a run its final status. `run` is what read_run returned before that.
function end_run(profile, id, run, result)
  local policy = policy_in(run.policy)
  if run.asking then close_question(profile, id, { answer = 'withdrawn' }) end
  store_result(profile, id, run, result)
  call('PEXPIRE', key.log(profile, id), KEEP_LOG)
  leave_queue(profile, id, run)
  -- A try is not counted, changes no job and raises no event. The bridge only notes what it would have sent.
  if run.is_try then return add_event(profile, 'run', id, 'status', result.status) end
  count_run(profile, policy, result.status, result.reason)
  if FAILURES[result.status] then
    call('ZADD', key.failed_runs(profile), call('ZSCORE', key.runs(profile), id) or 0, id)
  elseif run.status == 'lost' then
    call('ZREM', key.failed_runs(profile), id)
  end
  if result.status == 'skipped' then uncount_run(profile, id, run) end
  if run.attempt > 0 then note_on_job(profile, id, run, result) end
  local is_done = policy.until_done and result.response and cjson.decode(result.response).outcome == 'done'
  if is_done and call('EXISTS', key.job(profile, run.job_id)) == 1 then
    stop_job(profile, run.job_id, 'completed')
    drop_scheduled_runs(profile, run.job_id)
  end
  if not policy.transcript then
    tell_waiting_jobs(profile, id, run, result)
  elseif run.status ~= 'lost' then
    transcribe_turn(profile, id, run, result, policy.transcript)
  end
  add_event(profile, 'run', id, 'status', result.status)
end

-- Whether the run's job still wants another attempt at it.
local function is_still_wanted(profile, run, policy)
  if run.cancel or run.is_try then return false end -- somebody is waiting to see how a try went
  if policy.transcript then return true end
  local state = call('HGET', key.job(profile, run.job_id), 'state')
  if not state then return false end
  return state ~= 'paused' or run.trigger == 'manual'
end

-- Whether a run whose attempt was interrupted goes on from its journal. That repeats nothing, so it needs no retry.
local function resumes_for_free(profile, run, policy)
  return run.between_steps and run.resumes < MAX_RESUMES and is_still_wanted(profile, run, policy)
end

local function gets_retry(profile, run, policy, result, interrupted)
  if not FAILURES[result.status] or run.attempt - run.resumes > policy.retries then return false end
  -- A chat's turn runs again only if it was interrupted, not after a failure of its own.
  if policy.transcript and (not interrupted or run.journal_is_full) then return false end
  return is_still_wanted(profile, run, policy)
end

-- Ends a running attempt: queues another, or else ends the run. `interrupted` means that its worker died or stopped.
local function end_attempt(profile, id, run, result, interrupted)
  local name, policy = key.run(profile, id), policy_in(run.policy)
  -- Nobody knows how long a lost attempt took, and a skipped one did no work.
  if result.status ~= 'lost' and result.status ~= 'skipped' and not run.is_try then
    observe(profile, 'duration', policy, now - run.started_at)
  end
  if interrupted and run.journal_is_full then
    result.reason = result.reason .. '; it could not be resumed, because its journal had outgrown its limit'
  end
  local pause = 0
  if interrupted and resumes_for_free(profile, run, policy) then
    call('HINCRBY', name, 'resumes', 1)
  elseif gets_retry(profile, run, policy, result, interrupted) then
    count_metric(profile, 1, 'retries', policy.kind)
    pause = math.min(policy.retry_delay * 2 ^ (run.attempt - run.resumes - 1), MAX_BACKOFF)
    -- After a failure of the run's own, the retry starts afresh.
    if run.journal_is_full or not (interrupted or result.outage) then
      call('DEL', key.journal(profile, id))
      call('HDEL', name, 'journal_bytes', 'journal_is_full', 'journal_writer')
      run.journal_bytes = nil
    end
  else
    return end_run(profile, id, run, result)
  end
  local attempts = cjson.decode(call('HGET', name, 'earlier_attempts') or '[]')
  attempts[#attempts + 1] = {
    attempt = run.attempt, status = result.status, reason = result.reason, exit_code = result.exit_code,
    worker = run.worker, started_at = run.started_at, finished_at = now,
  }
  store_result(profile, id, run, result)
  write(name, { status = 'queued', earlier_attempts = cjson.encode(attempts) })
  call('HDEL', name, 'finished_at', 'time_used')
  make_ready_at(profile, id, now + pause)
end
