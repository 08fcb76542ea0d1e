-- Removes the oldest runs while they are too old.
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
  local old = created_at < oldest_kept
  if old then
    old_until = math.max(old_until, order)
  elseif created_at > now then
    -- It was made while the clock was ahead. It is too old once a run that came after it is.
    old = order < old_until
  else
    return { old_until = old_until }
  end
  if not (old and drop_run(profile, id)) then offset = offset + 1 end
end
return { offset = #runs == 2 * args.step and offset or nil, old_until = old_until }
