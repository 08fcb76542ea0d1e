-- Adds up the output of some runs, for each job.
-- keys: runs, run
-- args: profile, after (the order of the last run that earlier steps measured), step
-- returns: {sizes: job -> bytes, after: for the next step, unless it is done}
local runs = call('ZRANGE', key.runs(args.profile), '(' .. args.after, '+inf', 'BYSCORE', 'LIMIT', 0, args.step, 'WITHSCORES')
local sizes = {}
for i = 1, #runs, 2 do
  local run = read(key.run(args.profile, runs[i]), 'job_id', 'bytes')
  if tonumber(run.bytes or 0) > 0 then sizes[run.job_id] = (sizes[run.job_id] or 0) + run.bytes end
end
return { sizes = sizes, after = #runs == 2 * args.step and runs[#runs] or nil }
