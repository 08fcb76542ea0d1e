-- Removes the oldest runs of the jobs that have got new ones, so that each keeps only `keep` runs.
-- keys: grown, job_runs, runs, run, log, output_bytes
-- args: profile, keep, step
-- returns: whether there is more to do
-- uses: drop_run
local profile, budget = args.profile, args.step
while budget > 0 do
  local job = call('SPOP', key.grown(profile))
  if not job then return false end
  local extra, dropped = call('ZCARD', key.job_runs(profile, job)) - args.keep, 0
  if extra > 0 then
    for _, id in ipairs(call('ZRANGE', key.job_runs(profile, job), 0, math.min(extra, 2 * args.step) - 1)) do
      if drop_run(profile, id) then dropped = dropped + 1 end
    end
  end
  if dropped > 0 and extra > 2 * args.step then call('SADD', key.grown(profile), job) end
  budget = budget - 1 - dropped
end
return true
