-- pending -> sent | dead, or one more part is sent, or the chat waits and tries again.
-- keys: message, chat, chat_line, outbox, dead, run, mark, events
-- args: profile, chat, token, id, outcome (sent, part, delayed, dead), pause (before the chat's next send),
--       parts, once, reason, unsure, notice, line: {talk, role, text, name} (for the transcript, once it is sent)
-- uses: message, transcript
-- Enough for the longest rate window of any platform.
local RECENT_SENDS = 100
local profile, id, outcome = args.profile, args.id, args.outcome
local name, chat = key.message(profile, id), key.chat(profile, args.chat)
local message = read(name, 'state', 'sender', 'unsure', 'doubled')
-- The call is a repeat, or a later lease has taken the message over and will report on it.
if message.state ~= 'pending' or message.sender ~= args.token then return end

call('HDEL', name, 'sender')
call('HINCRBY', name, 'tries', 1)
local recent = decoded(chat, 'recent')
recent[#recent + 1] = now
if #recent > RECENT_SENDS then table.remove(recent, 1) end
write(chat, { not_before = now + args.pause, recent = cjson.encode(recent) })

if outcome == 'delayed' then
  tally_message(profile, id, 'delayed')
  call('HSETNX', chat, 'failing_since', now)
  write(name, { reason = args.reason, unsure = args.unsure and 1 or nil })
  return set_deliveries(profile, id, 'pending', args.reason)
end

if outcome == 'dead' then
  declare_dead(profile, id, args.reason)
  if args.notice then announce(profile, args.notice) end
  return
end

local doubled = message.doubled ~= nil or (message.unsure ~= nil and not args.once)
call('HDEL', chat, 'failing_since')
if outcome == 'part' then
  call('HDEL', name, 'unsure', 'reason', 'first_try')
  return write(name, { parts_sent = args.parts, doubled = doubled and 1 or nil })
end
if args.line then transcribe(profile, args.line.talk, args.line.role, args.line.text, args.line.name) end
set_deliveries(profile, id, 'sent', nil, doubled)
tally_message(profile, id, 'sent')
leave_outbox(profile, id)
call('DEL', name)
