-- One bridge at a time hears a bot, and only that one moves its cursors.
-- keys: bot
-- args: bot, holder, cursor: {name, value}, release
-- returns: whether the caller holds it
local AFTERLIFE = 400 * 86400
local name = key.bot(args.bot)
local lease = read(name, 'holder', 'ends')
if lease.holder ~= args.holder and (args.cursor or args.release or lease_holds(lease.ends)) then
  return false
end
write(name, { holder = args.holder, ends = args.release and 0 or now + LEASE })
if args.cursor then call('HSET', name, 'cursor:' .. args.cursor.name, args.cursor.value) end
call('EXPIRE', name, AFTERLIFE)
return true
