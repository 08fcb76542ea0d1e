-- Ends all attempts of a dead worker: running -> lost or a retry. The caller is a worker on the same machine, and has
-- made sure that none of the dead worker's commands still runs.
-- keys: leases, lost_attempts, services, and all that finish writes
-- args: worker, reason
-- returns: the runs whose attempt was lost
-- uses: lost_attempt
local lost = {}
for _, reference in ipairs(call('ZRANGE', key.leases(), 0, -1)) do
  local profile, id = split(reference)
  local run = read_run(profile, id)
  if run.worker == args.worker then
    lose_attempt(profile, id, run, args.reason, false)
    lost[#lost + 1] = reference
  end
end
free_lost_attempts(function(_, worker) return worker == args.worker end)
if call('HDEL', key.services(), args.worker) == 1 then
  for _, profile in ipairs(call('SMEMBERS', key.profiles())) do
    raise_event(profile, 'worker.lost', { 'Worker ' .. args.worker .. ' died.' })
  end
end
return lost
