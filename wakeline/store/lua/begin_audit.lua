-- Lets one bridge at a time audit, and no more often than the interval.
-- keys: audit, services
-- args: bridge, interval
-- returns: whether the caller is to audit now

-- How long another bridge's audit is waited for, while that bridge is alive. It sends its reports within the audit.
local MAX_AUDIT = 300000
local audit = read(key.audit(), 'bridge', 'began_at')
local age = math.abs(now - (audit.began_at or 0))
if age < args.interval then return false end
if audit.bridge and audit.bridge ~= args.bridge and age < MAX_AUDIT then
  local heartbeat = call('HGET', key.services(), audit.bridge)
  if heartbeat then
    local seen_at = split(heartbeat)
    if math.abs(now - seen_at) < LEASE then return false end
  end
end
write(key.audit(), { bridge = args.bridge, began_at = now })
call('HSETNX', key.audit(), 'audited_at', now)
return true
