-- Reads what is needed to judge a request, before its body is written to the disk.
-- keys: format, profiles, hook_jobs, job, hook_deliveries, overlap_locks, wait_queue
-- args: token, delivery (a digest of its id)
-- returns: {format, and if the token has a job: profile, job, now, unfinished, earlier_run}
-- uses: hook_token
local found = { format = call('GET', key.format()) or nil }
for _, profile in ipairs(call('SMEMBERS', key.profiles())) do
  local id = job_of_token(profile, args.token)
  if id then
    found.profile, found.now = profile, now
    found.job = call('HGET', key.job(profile, id), 'job') or nil
    found.unfinished = call('HLEN', key.overlap_locks(profile, id)) + call('LLEN', key.wait_queue(profile, id))
    if args.delivery then found.earlier_run = call('HGET', key.hook_deliveries(profile, id), args.delivery) or nil end
  end
end
return found
