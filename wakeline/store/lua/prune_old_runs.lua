-- Removes the runs that are older than `max_age`, oldest first, one step at a time.
-- keys: runs, job_runs, run, job, log, output_bytes, uptime
-- args: profile, max_age, offset (runs that earlier steps kept), step, old_until
-- returns: {offset: for the next step, unless it is done; old_until: the order of the newest run found too old}
-- uses: drop_run, trusted_time
local profile, offset, old_until = args.profile, args.offset, args.old_until
local oldest_kept = trusted_time() - args.max_age
local runs = call('ZRANGE', key.runs(profile), offset, offset + args.step - 1, 'WITHSCORES')
for i = 1, #runs, 2 do
  local id, order = runs[i], tonumber(runs[i + 1])
  local created_at = tonumber(call('HGET', key.run(profile, id), 'created_at'))
  local old
  if not created_at then
    -- Its hash was deleted from outside, which must not stop the pruning of the others.
    old = false
  elseif created_at < oldest_kept then
    old = true
    old_until = math.max(old_until, order)
  elseif created_at > now then
    -- This run was made while the clock was ahead, so its age is unknown. It is too old once a later run is.
    old = order < old_until
  else
    return { old_until = old_until }
  end
  if not (old and drop_run(profile, id)) then offset = offset + 1 end
end
if #runs < 2 * args.step then return { old_until = old_until } end
return { offset = offset, old_until = old_until }
