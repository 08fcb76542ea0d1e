-- Marks one page of jobs for retention to look at, even if they have no new run. That is needed after the setting
-- `runs_per_job` has changed.
-- keys: jobs, grown
-- args: profile, offset, step
-- returns: whether there are more jobs
local ids = call('ZRANGE', key.jobs(args.profile), args.offset, args.offset + args.step - 1)
if #ids > 0 then call('SADD', key.grown(args.profile), unpack(ids)) end
return #ids == args.step
