-- Retries a message by hand. A dead message becomes pending, and a held one is released. If its chat is waiting before
-- the next try, that wait ends.
-- keys: message, dead, outbox, held, chat, chat_line, chats, run
-- args: profile, id
-- returns: whether there is such a message
-- uses: message
local profile, id = args.profile, args.id
local message = read(key.message(profile, id), 'state', 'chat', 'order')
if not message.state then return false end

-- A message that is dead or held is in no line. Nor is one whose line has been damaged.
if not call('LPOS', key.chat_line(profile, message.chat), id) then
  call('ZREM', key.dead(profile), id)
  call('ZADD', key.outbox(profile), message.order, id)
  enqueue(profile, id)
  set_deliveries(profile, id, 'pending')
end
local chat = key.chat(profile, message.chat)
call('ZADD', key.chats(), 'NX', now, profile .. '/' .. message.chat)
if call('HEXISTS', chat, 'failing_since') == 1 and call('HEXISTS', chat, 'token') == 0 then
  call('HDEL', chat, 'not_before')
  call('ZADD', key.chats(), now, profile .. '/' .. message.chat)
  notify('bridge')
end
return true
