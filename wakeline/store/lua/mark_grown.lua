-- Has retention look at jobs that got no new run, as it must when the limit has changed.
-- keys: jobs, grown
-- args: profile, offset, step
-- returns: whether there are more jobs
local ids = call('ZRANGE', key.jobs(args.profile), args.offset, args.offset + args.step - 1)
if #ids > 0 then call('SADD', key.grown(args.profile), unpack(ids)) end
return #ids == args.step
