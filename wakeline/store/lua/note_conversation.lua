-- Notes that a chat's user is typing, or turns its wakes off or on.
-- keys: conversation
-- args: profile, conversation, off (absent: the user is typing), off_until (absent: until they are turned on)
-- uses: transcript
local name = key.conversation(args.profile, args.conversation)
if args.off == nil then
  write_conversation(args.profile, args.conversation, { active_at = now })
elseif args.off then
  call('HDEL', name, 'off_until')
  write_conversation(args.profile, args.conversation, { off = 1, off_until = args.off_until })
elseif call('HDEL', name, 'off') == 1 then
  -- The auditor counts a wake's `expect_every` from this time.
  call('HSET', name, 'off_until', earlier(now, tonumber(call('HGET', name, 'off_until'))))
end
