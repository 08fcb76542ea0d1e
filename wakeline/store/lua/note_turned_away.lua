-- Notes why a request to a job's URL did not become a run, and hands the bridge the notice about that, if there is one.
-- keys: job, events
-- args: profile, job, why, notice
local name = key.job(args.profile, args.job)
if call('EXISTS', name) == 0 then return false end
write(name, { turned_away_at = now, turned_away_why = args.why })
if args.notice then announce(args.profile, args.notice) end
