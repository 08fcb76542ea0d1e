-- Takes, renews or releases the lease on a bot. Only the bridge that holds it receives the bot's messages, and
-- may save its cursors.
-- keys: bot
-- args: bot, holder, cursor: {name, value}, release
-- returns: whether the caller holds it
local KEEP_SECONDS = 400 * 86400
local name = key.bot(args.bot)
local lease = read(name, 'holder', 'ends')
if lease.holder ~= args.holder then
  local only_holder_may = args.cursor or args.release
  if only_holder_may or lease_holds(lease.ends) then return false end
end
local ends = now + LEASE
if args.release then ends = 0 end
write(name, { holder = args.holder, ends = ends })
if args.cursor then call('HSET', name, 'cursor:' .. args.cursor.name, args.cursor.value) end
call('EXPIRE', name, KEEP_SECONDS)
return true
