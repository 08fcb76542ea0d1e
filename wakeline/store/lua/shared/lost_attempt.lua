-- A lost attempt is a lost attempt that may still be running. It holds a place of its own, so that only
-- a retry of its run can overlap it.
-- uses: end_run

-- Time for a worker to prepare a command and to stop it, beside the timeout itself.
local TIMEOUT_SLACK = 5000

local function lost_attempt_parts(lost_attempt)
  return string.match(lost_attempt, '^([^/]+)/([^/]+)/([^/]+)/(.+)$')
end

local function free_lost_attempt(lost_attempt)
  local profile, job, holder = lost_attempt_parts(lost_attempt)
  call('ZREM', key.lost_attempts(), lost_attempt)
  release_lock(profile, job, holder)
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

local function last_output(profile, id, attempt)
  local output = { stdout = '', stderr = '' }
  for _, entry in ipairs(call('XREVRANGE', key.log(profile, id), '+', '-', 'COUNT', 8)) do
    local chunk = as_table(entry[2])
    if tonumber(chunk.attempt) == attempt then output[chunk.stream] = chunk.text .. output[chunk.stream] end
  end
  return output
end

local function lose(profile, id, run, reason, may_still_run)
  -- A chat must not wait out the timeout of a turn.
  if may_still_run and not cjson.decode(run.policy).transcript then
    local holder = id .. '#' .. run.attempt
    local deadline = math.min(run.started_at, now) + cjson.decode(run.policy).timeout + TIMEOUT_SLACK
    call('HSET', key.overlap_locks(profile, run.job_id), holder, 'lost')
    call('ZADD', key.lost_attempts(), deadline, table.concat({ profile, run.job_id, holder, run.worker }, '/'))
  end
  local result = last_output(profile, id, run.attempt)
  result.status, result.reason = 'lost', reason
  end_attempt(profile, id, run, result, true)
end
