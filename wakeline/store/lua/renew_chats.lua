-- Extends a bridge's leases on the chats that it is sending to.
-- keys: chat, chats
-- args: leases: [{profile, chat, token}]
for _, lease in ipairs(args.leases) do
  if call('HGET', key.chat(lease.profile, lease.chat), 'token') == lease.token then
    call('ZADD', key.chats(), now + LEASE, lease.profile .. '/' .. lease.chat)
  end
end
