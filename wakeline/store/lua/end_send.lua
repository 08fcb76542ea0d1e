-- pending -> sent | dead, or one more part is sent, or the chat waits and tries again, or the message is set aside.
-- keys: message, chat, chat_line, outbox, held, dead, unreported, run, mark, events
-- args: profile, chat, token, id, outcome (sent, part, delayed, aside, dead), pause (before the chat's next send),
--       turn_pause (the pause instead, if a later message may have a turn), aside_for,
--       parts, once, reason, unsure, notice, unreported (no other chat will hear that it is dead),
--       line: {talk, role, text, name} (for the transcript, once it is sent)
-- uses: message, transcript
-- Enough for the longest rate window of any platform.
local RECENT_SENDS = 100
local profile, id, outcome = args.profile, args.id, args.outcome
local name, chat = key.message(profile, id), key.chat(profile, args.chat)
local message = read(name, 'state', 'sender', 'unsure', 'doubled')
-- The call is a repeat, or a later lease has taken the message over and will report on it.
if message.state ~= 'pending' or message.sender ~= args.token then return end

local line = key.chat_line(profile, args.chat)
local first = call('LINDEX', line, 0)

-- The waiting message that gets a turn while the first keeps failing: the oldest of those with the fewest tries.
-- A job whose message has failed in such a turn probably has more of that kind, so other jobs come before it.
local MAX_COMPARED = 1000
local function next_in_turn()
  local best, best_rank, suspect_jobs = nil, math.huge, {}
  for _, other in ipairs(call('LRANGE', line, 1, MAX_COMPARED)) do
    local fields = read(key.message(profile, other), 'tries', 'members')
    local job, rank = cjson.decode(fields.members)[1].job_id or '', tonumber(fields.tries or 0)
    if rank > 0 then suspect_jobs[job] = true end
    if suspect_jobs[job] then rank = rank + 1 end
    if rank == 0 then return other end
    if rank < best_rank then best, best_rank = other, rank end
  end
  return best
end

call('HDEL', name, 'sender')
call('HINCRBY', name, 'tries', 1)
local recent = decoded(chat, 'recent')
recent[#recent + 1] = now
if #recent > RECENT_SENDS then table.remove(recent, 1) end
write(chat, { not_before = now + args.pause, recent = cjson.encode(recent) })

if outcome == 'delayed' then
  count_message(profile, id, 'delayed')
  call('HSETNX', chat, 'failing_since', now)
  write(name, { reason = args.reason, unsure = args.unsure and 1 or nil })
  call('HDEL', chat, 'turn')
  -- The turn follows the first message's failure at once. So a chat that was down, and is back, gets the first first.
  local turn = args.turn_pause and id == first and next_in_turn()
  if turn then write(chat, { turn = turn, not_before = now + args.turn_pause }) end
  return set_deliveries(profile, id, 'pending', args.reason)
end

if outcome == 'aside' then
  count_message(profile, id, 'delayed')
  leave_line(profile, id)
  -- It is closed so that, if it is a group of alerts, no new alert joins it while it is held.
  write(name, { was_set_aside = 1, closed = 1, unsure = args.unsure and 1 or nil })
  hold(profile, id, now + args.aside_for, args.reason)
  if args.notice then announce(profile, args.notice) end
  return set_deliveries(profile, id, 'pending', args.reason)
end

if outcome == 'dead' then
  declare_dead(profile, id, args.reason)
  if args.unreported then call('HSET', key.unreported(profile), args.chat, id) end
  if args.notice then announce(profile, args.notice) end
  return
end

local doubled = message.doubled ~= nil or (message.unsure ~= nil and not args.once)
call('HDEL', chat, 'failing_since')
call('HDEL', key.unreported(profile), args.chat)
-- The chat takes other messages. The first gets one more try, and is set aside if that fails too.
if id ~= first and call('HEXISTS', key.message(profile, first), 'reason') == 1 then
  call('HSETNX', key.message(profile, first), 'overtaken_at', now)
end
if outcome == 'part' then
  call('HDEL', name, 'unsure', 'reason', 'first_try')
  return write(name, { parts_sent = args.parts, doubled = doubled and 1 or nil })
end
if args.line then transcribe(profile, args.line.talk, args.line.role, args.line.text, args.line.name) end
set_deliveries(profile, id, 'sent', nil, doubled)
count_message(profile, id, 'sent')
leave_outbox(profile, id)
call('DEL', name)
