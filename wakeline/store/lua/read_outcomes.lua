-- Reads how the newest runs of some jobs went.
-- keys: job_runs, run
-- args: profile, jobs, limit, since (stop at the first run that was made before it)
-- returns: for each job, newest first, [run, status, when it started or was due, milliseconds taken or -1]
local found = {}
for i, job in ipairs(args.jobs) do
  local outcomes = {}
  for _, id in ipairs(call('ZRANGE', key.job_runs(args.profile, job), 0, args.limit - 1, 'REV')) do
    local status, created_at, scheduled_at, started_at, finished_at = unpack(
      call('HMGET', key.run(args.profile, id), 'status', 'created_at', 'scheduled_at', 'started_at', 'finished_at'))
    local took = -1
    if started_at and finished_at and status ~= 'lost' then took = math.max(finished_at - started_at, 0) end
    outcomes[#outcomes + 1] = { id, status, tonumber(started_at or scheduled_at), took }
    if args.since and tonumber(created_at) < args.since then break end
  end
  found[i] = outcomes
end
return found
