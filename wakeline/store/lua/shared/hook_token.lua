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
