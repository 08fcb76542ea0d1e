-- Notes that a chat's user is typing, or turns its wakes off or on.
-- keys: conversation
-- args: profile, conversation, off (absent: the user is typing)
-- uses: transcript
if args.off == nil then
  write_conversation(args.profile, args.conversation, { active_at = now })
elseif args.off then
  write_conversation(args.profile, args.conversation, { off = 1 })
else
  call('HDEL', key.conversation(args.profile, args.conversation), 'off')
end
