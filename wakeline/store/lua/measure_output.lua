-- Adds up the output of some runs, for each job.
-- keys: runs, run
-- args: profile, after (the order of the last run that earlier steps measured), step
-- returns: {sizes: job -> bytes, after: for the next step, unless it is done}
-- uses: paging, run_history
local runs = page_after(key.runs(args.profile), args.after, args.step)
local sizes = {}
for i = 1, #runs, 2 do
  local run = read(key.run(args.profile, runs[i]), 'job_id', 'bytes', 'is_try')
  if tonumber(run.bytes or 0) > 0 then sizes[history_of(run)] = (sizes[history_of(run)] or 0) + run.bytes end
end
return { sizes = sizes, after = next_position(runs, args.step) }
