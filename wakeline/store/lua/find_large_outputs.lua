-- Notes which of some runs still hold a large output, as those of release 0.1.0 and of a restored backup may.
-- keys: runs, run, large_outputs
-- args: profile, after (the order of the last run that earlier steps looked at), step
-- returns: `after` for the next step, or false when done
-- uses: paging, large_output
local runs = page_after(key.runs(args.profile), args.after, args.step)
for i = 1, #runs, 2 do
  local run = read(key.run(args.profile, runs[i]), 'bytes', 'decided', 'output_file')
  if run.decided and not run.output_file then note_if_large(args.profile, runs[i], run.bytes) end
end
return next_position(runs, args.step) or false
