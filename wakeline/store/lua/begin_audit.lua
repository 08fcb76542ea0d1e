-- Lets one bridge at a time audit, and no more often than the interval.
-- keys: audit, services
-- args: bridge, interval
-- returns: whether the caller is to audit now
-- A bridge that is alive may need this long, since it sends its reports itself.
local MAX_AUDIT = 300000
local audit = read(key.audit(), 'bridge', 'began_at')
local age = math.abs(now - (audit.began_at or 0))
if age < args.interval then return false end
if audit.bridge and audit.bridge ~= args.bridge and age < MAX_AUDIT then
  local heartbeat = call('HGET', key.services(), audit.bridge)
  if heartbeat and math.abs(now - split(heartbeat)) < LEASE then return false end
end
write(key.audit(), { bridge = args.bridge, began_at = now })
call('HSETNX', key.audit(), 'audited_at', now)
return true
