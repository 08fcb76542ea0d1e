-- Forgets the changes of the jobs that were removed longest ago. Those jobs can then no longer be brought back.
-- keys: removed_jobs, job_edits, job_state_changes, uptime, and those of a hook
-- args: profile, max_age, keep, step
-- returns: whether there is more to do
-- uses: trusted_time, hook_token
local profile = args.profile
local removed, oldest_kept = key.removed_jobs(profile), trusted_time() - args.max_age
for _ = 1, args.step do
  local removed_at = first_score(removed)
  if not removed_at then return false end
  if removed_at >= oldest_kept and call('ZCARD', removed) <= args.keep then return false end
  local id = call('ZPOPMIN', removed)[1]
  call('UNLINK', key.job_edits(profile, id), key.job_state_changes(profile, id))
  forget_token(profile, id)
  call('UNLINK', key.hook_deliveries(profile, id), key.hook_delivery_order(profile, id))
end
return true
