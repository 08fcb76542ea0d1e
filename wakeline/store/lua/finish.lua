-- Stores an attempt's result. running -> that result or a retry; lost -> its late result.
-- keys: run, job, leases, pending, overlap_locks, wait_queue, lost_attempts, log, events
-- args: profile, run_id, attempt, result, chunks, interrupted
-- returns: whether the result counts
-- uses: lost_attempt, log
local profile, id, result = args.profile, args.run_id, args.result
local run = read_run(profile, id)
local is_latest_attempt = run.attempt == args.attempt
-- The worker has lost the answer to this call, and repeats it.
if is_latest_attempt and run.ended then return true end

local counts = is_latest_attempt and run.status ~= 'cancelled'
if counts then
  call('HSET', key.run(profile, id), 'ended', 1)
  if run.status == 'running' then
    add_chunks(profile, id, run.attempt, args.chunks)
    end_attempt(profile, id, run, result, args.interrupted)
  elseif run.status == 'lost' or result.status == 'succeeded' then
    -- The attempt was taken for lost. Its late success also calls off a retry that has not started yet.
    end_run(profile, id, run, result)
  end
end
-- If this attempt was taken for lost, it is now known to be over.
if not (is_latest_attempt and run.status == 'running') then
  free_lost_attempts(function(holder) return holder == id .. '#' .. args.attempt end)
end
return counts
