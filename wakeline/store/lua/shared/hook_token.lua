-- Finds the job behind a secret URL. Tokens are looked up by their digest, so the time of a lookup tells nothing.

local function job_of_token(profile, token)
  return call('HGET', key.hook_jobs(profile), redis.sha1hex(token))
end

local function forget_token(profile, id)
  local token = call('HGET', key.hook_tokens(profile), id)
  if not token then return end
  call('HDEL', key.hook_jobs(profile), redis.sha1hex(token))
  call('HDEL', key.hook_tokens(profile), id)
end

local function set_token(profile, id, token)
  forget_token(profile, id)
  call('HSET', key.hook_tokens(profile), id, token)
  call('HSET', key.hook_jobs(profile), redis.sha1hex(token), id)
  call('INCR', key.order()) -- so that the beat writes a new snapshot
end
