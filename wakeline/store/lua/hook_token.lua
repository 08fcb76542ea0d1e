-- Returns the token in a job's secret URL. The job gets a new one if it has none, or with `rotate`.
-- keys: job, hook_tokens, hook_jobs
-- args: profile, job, fresh, rotate
-- returns: the token, or false if there is no such job
-- uses: hook_token
local profile, id = args.profile, args.job
if call('EXISTS', key.job(profile, id)) == 0 then return false end
local token = call('HGET', key.hook_tokens(profile), id)
if token and not args.rotate then return token end
set_token(profile, id, args.fresh)
return args.fresh
