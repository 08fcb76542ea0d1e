-- Turns a ping into a run, or ends the run that its `/start` has opened.
-- keys: hook_jobs, started_pings, job, run and its indexes, and all that finish writes
-- args: profile, token, id, ping_id (tells apart runs that overlap), result (its status is `running` for a start)
-- returns: the id of the run, or false if the token has no job
-- uses: new_run, hook_token, ping
local profile, result = args.profile, args.result
local job_id = job_of_token(profile, args.token)
if not job_id then return false end
local name, open = key.job(profile, job_id), 'ping:' .. args.ping_id
local job = read(name, 'job', 'policy', 'state')
if not job.job then return false end
job.id = job_id

local function add_ping_run(attempt)
  add_run(profile, job, args.id, {
    status = 'running', trigger = 'ping', scheduled_at = now, started_at = now, attempt = attempt,
    ping_id = args.ping_id,
  })
  write(name, { revision = call('INCR', key.order()) })
  call('HINCRBY', name, 'fires', 1)
  return args.id
end

local started = call('HGET', name, open)
if started and call('HGET', key.run(profile, started), 'status') ~= 'running' then started = nil end
if job.state ~= 'scheduled' and (result.status == 'running' or not started) then
  result = { status = 'skipped', reason = 'off', stdout = result.stdout }
end
if result.status == 'skipped' then
  end_ping(profile, add_ping_run(0), result)
  return args.id
end

call('HSET', name, 'pinged_at', now)
if result.status ~= 'running' then
  local id = started or add_ping_run(1)
  end_ping(profile, id, result)
  return id
end

local deadline = now + policy_in(job.policy).timeout
if started then
  -- The first deadline stays. Otherwise a job that starts often and never ends would never time out.
  deadline = call('ZSCORE', key.started_pings(), profile .. '/' .. started) or deadline
  end_ping(profile, started, { status = 'cancelled', reason = 'it started again before it reported its end' })
end
call('HSET', name, open, add_ping_run(1))
call('HSET', key.run(profile, args.id), 'stdout', result.stdout)
call('ZADD', key.started_pings(), deadline, profile .. '/' .. args.id)
return args.id
