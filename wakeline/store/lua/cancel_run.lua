-- Cancels a run: queued -> cancelled. If it is running, the attempt is flagged, and its worker stops it. The run's lost
-- attempts give up their overlap locks.
-- keys: run, lost_attempts, and all that finish writes
-- args: profile, id
-- returns: whether there was something to cancel
-- uses: lost_attempt
local profile, id = args.profile, args.id
local run = read_run(profile, id)
-- A lost attempt may still hold a lock although the run itself has ended since.
local freed = free_lost_attempts(function(holder, _, owner)
  return owner == profile and run_of_holder(holder) == id
end)
-- No worker holds the run of a ping that has started.
if run.status == 'queued' or (run.status == 'running' and run.trigger == 'ping') then
  end_run(profile, id, run, { status = 'cancelled', reason = 'cancelled by hand' })
elseif run.status ~= 'running' and freed == 0 then
  return false
end
if run.status then call('HSET', key.run(profile, id), 'cancel', 1) end
return true
