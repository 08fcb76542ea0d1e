-- Puts a run back to wait when it cannot start or go on because the model or the engine is down: running -> queued.
-- keys: run, job, outages, leases, log, pending
-- args: profile, run_id, token, outage (its name), waiting_for, reason, patience
-- returns: false if the run is not to wait, so that its worker stores the failure instead
-- uses: put_back, overlap
local profile, id = args.profile, args.run_id
local name = key.run(profile, id)
local run = read(name, 'status', 'token', 'job_id', 'cancel', 'outage_since', 'put_back_by')
-- The worker has lost the answer to this call, and repeats it.
if run.put_back_by == args.token then return true end
if run.status ~= 'running' or run.token ~= args.token or run.cancel then return false end
local job = key.job(profile, run.job_id)
local state = call('HGET', job, 'state')
if not state or state == 'paused' then return false end

call('HSETNX', key.outages(), args.outage, now)
write(job, { outage = args.outage, outage_cause = args.reason })
local since = math.min(run.outage_since or now, now)
local deadline = since + args.patience
if now >= deadline then
  call('HSET', job, 'gave_up_at', now)
  -- If the owner has been told of the outage, its all-clear will name this job, so the run needs no alert of its own.
  if call('HEXISTS', key.outages(), 'told:' .. args.outage) == 1 then call('HSET', name, 'outage_told', 1) end
  return false
end

put_back(profile, id, {
  waiting_for = args.waiting_for, wait_until = deadline, reason = args.reason, outage_since = since,
  put_back_by = args.token,
})
make_ready_at(profile, id, math.min(next_offer(since, 5000), deadline))
return true
