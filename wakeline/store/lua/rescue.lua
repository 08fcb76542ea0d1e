-- Ends the attempts whose lease has lapsed: running -> lost or a retry. It also frees the overlap locks of the lost
-- attempts that are past their timeout, and ends the pings that have started and are past theirs.
-- keys: leases, lost_attempts, started_pings, uptime, and all that finish writes
-- returns: the runs whose attempt was lost
-- uses: uptime, lost_attempt, ping
if not note_uptime() then return {} end
local lapsed = due_members(key.leases(), 500)
for _, reference in ipairs(lapsed) do
  local profile, id = split(reference)
  local run = read_run(profile, id)
  if run.status == 'running' then
    lose_attempt(profile, id, run, 'its worker stopped answering', true)
    raise_event(profile, 'worker.lost', { 'Worker ' .. run.worker .. ' stopped answering.' }, id)
  else
    -- The run has been changed from outside. The auditor reports its job, and the other rescues must go on.
    call('ZREM', key.leases(), reference)
  end
end
for _, lost_attempt in ipairs(due_members(key.lost_attempts(), 500)) do free_lost_attempt(lost_attempt) end
time_out_pings()
return lapsed
