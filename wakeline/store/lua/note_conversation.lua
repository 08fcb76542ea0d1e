-- Notes that a chat's user is typing, or turns its wakes off or on.
-- keys: conversation
-- args: profile, talk, off (absent: it is typing)
-- uses: transcript
if args.off == false then
  call('HDEL', key.conversation(args.profile, args.talk), 'off')
else
  write_conversation(args.profile, args.talk, args.off and { off = 1 } or { active_at = now })
end
