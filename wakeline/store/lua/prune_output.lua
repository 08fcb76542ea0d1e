-- Removes a job's oldest runs that have output, until enough of it is freed.
-- keys: runs, job_runs, run, job, log, output_bytes
-- args: profile, job, excess (bytes to free), offset (runs that earlier steps kept), step
-- returns: {excess, offset} for the next step, or false when done
-- uses: drop_run
local profile, excess, offset = args.profile, args.excess, args.offset
local ids = call('ZRANGE', key.job_runs(profile, args.job), offset, offset + args.step - 1)
for _, id in ipairs(ids) do
  local bytes = tonumber(call('HGET', key.run(profile, id), 'bytes') or 0)
  if bytes > 0 and drop_run(profile, id) then
    excess = excess - bytes
  else
    offset = offset + 1
  end
  if excess <= 0 then return false end
end
if #ids < args.step then return false end
return { excess = excess, offset = offset }
