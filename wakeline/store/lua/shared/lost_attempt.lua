-- Handles attempts whose worker has stopped answering. Such an attempt may still be running, so it keeps an overlap
-- lock of its own, and its job's `lock`. Only a retry of the same run can overlap it.
-- uses: end_run

-- The time that a worker may need to prepare a command and to stop it, on top of the job's timeout.
local TIMEOUT_SLACK = 5000

-- Splits a member of lost_attempts into its profile, job, lock holder ('run#attempt') and worker.
local function lost_attempt_parts(lost_attempt)
  return string.match(lost_attempt, '^([^/]+)/([^/]+)/([^/]+)/(.+)$')
end

local function free_lost_attempt(lost_attempt)
  local profile, job, holder = lost_attempt_parts(lost_attempt)
  call('ZREM', key.lost_attempts(), lost_attempt)
  release_lock(profile, job, holder)
  local id = run_of_holder(holder)
  local run = read(key.run(profile, id), 'policy', 'waiting_for')
  local lock = run.policy and policy_in(run.policy).lock
  if lock and run.waiting_for ~= 'lock' then leave_named_lock(profile, id, lock) end
end

-- Frees the lost attempts for which `test(holder, worker, profile, job)` holds, and returns how many there were.
local function free_lost_attempts(test)
  local count = 0
  for _, lost_attempt in ipairs(call('ZRANGE', key.lost_attempts(), 0, -1)) do
    local profile, job, holder, worker = lost_attempt_parts(lost_attempt)
    if test(holder, worker, profile, job) then
      free_lost_attempt(lost_attempt)
      count = count + 1
    end
  end
  return count
end

-- Returns the end of an attempt's live output, as {stdout, stderr}.
local function last_output(profile, id, attempt)
  local output = { stdout = '', stderr = '' }
  for _, entry in ipairs(call('XREVRANGE', key.log(profile, id), '+', '-', 'COUNT', 8)) do
    local chunk = as_table(entry[2])
    if tonumber(chunk.attempt) == attempt then output[chunk.stream] = chunk.text .. output[chunk.stream] end
  end
  return output
end

-- Ends an attempt as `lost`. `may_still_run` is false when its worker is known to be dead.
local function lose_attempt(profile, id, run, reason, may_still_run)
  local policy = policy_in(run.policy)
  -- An attempt that another takes over between two steps can start nothing more, so it needs no lock. A chat's turn
  -- keeps none either, or the chat would get no answer until the turn's timeout.
  if may_still_run and not policy.transcript and not resumes_for_free(profile, run, policy) then
    local holder = id .. '#' .. run.attempt
    local deadline = math.min(run.started_at, now) + policy.timeout + TIMEOUT_SLACK
    call('HSET', key.overlap_locks(profile, run.job_id), holder, 'lost')
    call('ZADD', key.lost_attempts(), deadline, table.concat({ profile, run.job_id, holder, run.worker }, '/'))
  end
  local result = last_output(profile, id, run.attempt)
  result.status, result.reason = 'lost', reason
  end_attempt(profile, id, run, result, true)
end
