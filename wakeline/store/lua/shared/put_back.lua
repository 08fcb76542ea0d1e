-- Requeues a run whose attempt has done nothing that the next would repeat: running -> queued.
-- The attempt does not count.
-- uses: named_lock
local function put_back(profile, id, fields)
  local name = key.run(profile, id)
  fields.status = 'queued'
  write(name, fields)
  call('HINCRBY', name, 'attempt', -1)
  call('HDEL', name, 'token', 'worker', 'started_at')
  call('DEL', key.log(profile, id))
  call('ZREM', key.leases(), profile .. '/' .. id)
  local lock = policy_in(call('HGET', name, 'policy')).lock
  if lock then leave_named_lock(profile, id, lock) end
end
