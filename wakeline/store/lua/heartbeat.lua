-- Notes that a service works, and forgets those long gone.
-- keys: services, outdated, uptime, format
-- args: id, info, format, role (machine/kind)
-- returns: the store's format
-- uses: uptime
local FORGET = 600000
call('SET', key.format(), args.format, 'NX')
note_uptime()
if call('HSET', key.services(), args.id, now .. '/' .. args.info) == 1 then
  call('HDEL', key.outdated(), args.role)
  for id, value in pairs(as_table(call('HGETALL', key.services()))) do
    if now - split(value) > FORGET then call('HDEL', key.services(), id) end
  end
end
return call('GET', key.format())
