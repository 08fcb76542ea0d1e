-- Hands the bridge that has leased a chat its next message, or ends the lease if there is nothing to send now.
-- keys: chat, chat_line, chats, message
-- args: profile, chat, token, leave (end the lease in any case)
-- returns: {now, message, failing_since, recent}, or false

-- How long the record of an idle chat's sends is kept. It is longer than any platform's rate window.
local KEEP_IDLE_CHAT = 900000
-- While the first message keeps failing, a later one may be given a turn (see end_send.lua). That turn lasts this long.
-- After it the chat may be working again, so sending goes back to the first message.
local TURN_LIFE = 5000
local profile = args.profile
local name, reference = key.chat(profile, args.chat), profile .. '/' .. args.chat
local chat = read(name, 'token', 'not_before', 'failing_since', 'recent', 'turn')
if chat.token ~= args.token then return false end

local id, not_before = call('LINDEX', key.chat_line(profile, args.chat), 0), tonumber(chat.not_before or 0)
local recent = cjson.decode(chat.recent or '[]')
-- If the last send is dated in the future, the clock has gone back, and the pause after that send is void.
if #recent > 0 and recent[#recent] > now then not_before = 0 end
if chat.turn and now - not_before <= TURN_LIFE then
  id = chat.turn
elseif chat.turn then
  call('HDEL', name, 'turn')
end

if not id or not_before > now or args.leave then
  call('HDEL', name, 'token')
  if id then
    call('ZADD', key.chats(), math.max(not_before, now), reference)
    notify('bridge')
  else
    call('ZREM', key.chats(), reference)
    call('PEXPIRE', name, KEEP_IDLE_CHAT)
  end
  return false
end

local message = key.message(profile, id)
local sender = call('HGET', message, 'sender')
-- If an earlier lease began this send and never stored its outcome, the message may have arrived already.
if sender and sender ~= args.token then call('HSET', message, 'unsure', 1) end
call('HSET', message, 'sender', args.token)
call('HSETNX', message, 'first_try', now)
call('ZADD', key.chats(), now + LEASE, reference)
return {
  now = now, message = as_table(call('HGETALL', message)),
  failing_since = chat.failing_since, recent = recent,
}
