-- Brings a profile's results that wait for the digest into line with its settings, which may have changed.
-- keys: held, message
-- args: profile, digest_at (the next digest; absent: there are no more), hold_until (when quiet hours let that one go),
--       quiet_until (the end of the quiet hours that it is now in)
-- uses: message
local profile = args.profile
for _, member in ipairs(call('ZRANGE', key.held(), 0, -1)) do
  local owner, id = string.match(member, '^%d+/([^/]+)/(.+)$')
  local message = {}
  if owner == profile then message = read(key.message(profile, id), 'reason', 'digest_at') end
  if message.reason == 'digest' then
    if args.digest_at and tonumber(message.digest_at) > now then
      write(key.message(profile, id), { digest_at = args.digest_at })
      hold(profile, id, args.hold_until, 'digest')
    else
      -- Its digest is due, so only quiet hours may hold it any longer.
      local due_at = math.min(message.digest_at, now)
      write(key.message(profile, id), { digest_at = due_at })
      hold(profile, id, args.quiet_until or due_at, 'digest')
    end
  end
end
