-- Gives a restored job what an import cannot set. A URL that the job already has is newer, and stays.
-- keys: job, hook_tokens, hook_jobs
-- args: profile, id, extras (entry, applied_from, muted_until and hook_token, each of which may be absent)
-- uses: hook_token
local profile, id, extras = args.profile, args.id, args.extras
local name = key.job(profile, id)
if call('HEXISTS', name, 'job') == 0 then return end
-- A restore imports the job, and so stores an entry that is not its file's. That file would then look edited.
if call('HEXISTS', name, 'source') == 0 then call('HDEL', name, 'entry') end
if extras.entry then call('HSET', name, 'entry', extras.entry) end
if extras.applied_from then call('HSET', name, 'applied_from', extras.applied_from) end
if extras.muted_until then call('HSET', name, 'muted_until', extras.muted_until) end
if extras.hook_token and call('HEXISTS', key.hook_tokens(profile), id) == 0 then
  set_token(profile, id, extras.hook_token)
end
