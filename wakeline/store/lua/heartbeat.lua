-- Notes that a service is alive. A new service's first heartbeat also removes those that have long been silent.
-- keys: services, outdated, uptime, format
-- args: id, info, format, role (machine/kind)
-- returns: the store's format
-- uses: uptime
local FORGET_AFTER = 600000
call('SET', key.format(), args.format, 'NX')
note_uptime()
local is_new = call('HSET', key.services(), args.id, now .. '/' .. args.info) == 1
if is_new then
  call('HDEL', key.outdated(), args.role)
  for id, value in pairs(as_table(call('HGETALL', key.services()))) do
    local seen_at = split(value)
    if now - seen_at > FORGET_AFTER then call('HDEL', key.services(), id) end
  end
end
return call('GET', key.format())
