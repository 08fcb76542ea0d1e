-- Removes the oldest dead messages. Their runs still show them as dead.
-- keys: dead, message, unreported, uptime
-- args: profile, max_age, keep, step
-- returns: whether there is more to do
-- uses: trusted_time, message
local dead, oldest_kept = key.dead(args.profile), trusted_time() - args.max_age
for _ = 1, args.step do
  local died_at = first_score(dead)
  if not died_at then return false end
  if died_at >= oldest_kept and call('ZCARD', dead) <= args.keep then return false end
  delete_unsent(args.profile, call('ZPOPMIN', dead)[1])
end
return true
