-- Stores the outcome of one send to a chat. The outcomes are:
--   sent     the whole message has arrived
--   part     one more part of a long message has arrived
--   delayed  it failed, and the chat waits before the next try
--   aside    it keeps failing while others arrive, so it is held outside the chat's line for a while
--   dead     it is given up
-- keys: message, chat, chat_line, outbox, held, dead, unreported, run, dedup_record, events, transcript,
--       conversation, sent, sent_order
-- args: profile, chat, token, id, outcome, pause (before the chat's next send),
--       turn_pause (the pause instead, if a later message may have a turn), aside_for, parts (sent so far),
--       once (the platform drops a repeated part), reason, unsure (it may have arrived all the same), notice,
--       unreported (no other chat can be told that it is dead),
--       transcript_entry: {conversation, role, text, name, reminder}, sent_record: {message, value}
-- uses: message, transcript

-- How many of a chat's sends are remembered: enough for the longest rate window of any platform.
local RECENT_SENDS = 100
local profile, id, outcome = args.profile, args.id, args.outcome
local name, chat = key.message(profile, id), key.chat(profile, args.chat)
local message = read(name, 'state', 'sender', 'unsure', 'doubled')
-- The call is a repeat, or a later lease has taken the message over and will report on it.
if message.state ~= 'pending' or message.sender ~= args.token then return end

local line = key.chat_line(profile, args.chat)
local first = call('LINDEX', line, 0)

local MAX_COMPARED = 1000

-- Chooses the waiting message that gets a turn while the first keeps failing: the oldest of those with the fewest
-- tries. A job whose message has failed in such a turn probably has more that will fail, so other jobs come before it.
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

-- Remembers where a part came from, for when somebody replies to it. A busy chat keeps only its newest records.
local function remember_sent(record)
  local KEEP_SECONDS, MAX_RECORDS = 30 * 86400, 500
  local order = key.sent_order(profile, args.chat)
  call('SET', key.sent(profile, record.message), record.value, 'EX', KEEP_SECONDS)
  if call('RPUSH', order, record.message) > MAX_RECORDS then call('DEL', key.sent(profile, call('LPOP', order))) end
  call('EXPIRE', order, KEEP_SECONDS)
end

call('HDEL', name, 'sender')
call('HINCRBY', name, 'tries', 1)
local recent = read_list(chat, 'recent')
recent[#recent + 1] = now
if #recent > RECENT_SENDS then table.remove(recent, 1) end
write(chat, { not_before = now + args.pause, recent = cjson.encode(recent) })

if outcome == 'delayed' then
  count_message(profile, id, 'delayed')
  call('HSETNX', chat, 'failing_since', now)
  call('HSET', name, 'reason', args.reason)
  if args.unsure then call('HSET', name, 'unsure', 1) end
  call('HDEL', chat, 'turn')
  -- A later message gets a turn only right after the first has failed. So when a chat was down and comes back,
  -- its messages still arrive in order.
  if args.turn_pause and id == first then
    local turn = next_in_turn()
    if turn then write(chat, { turn = turn, not_before = now + args.turn_pause }) end
  end
  return set_deliveries(profile, id, 'pending', args.reason)
end

if outcome == 'aside' then
  count_message(profile, id, 'delayed')
  leave_line(profile, id)
  -- It is closed so that, if it is a group of alerts, no new alert joins it while it is held.
  write(name, { was_set_aside = 1, closed = 1 })
  if args.unsure then call('HSET', name, 'unsure', 1) end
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

if args.sent_record then remember_sent(args.sent_record) end
local may_be_duplicate = message.doubled ~= nil or (message.unsure ~= nil and not args.once)
call('HDEL', chat, 'failing_since')
call('HDEL', key.unreported(profile), args.chat)
-- A later message has arrived, so the chat works and the first message is at fault. That one gets one more try,
-- and is set aside if it fails again.
if id ~= first and call('HEXISTS', key.message(profile, first), 'reason') == 1 then
  call('HSETNX', key.message(profile, first), 'overtaken_at', now)
end
if outcome == 'part' then
  call('HDEL', name, 'unsure', 'reason', 'first_try')
  call('HSET', name, 'parts_sent', args.parts)
  if may_be_duplicate then call('HSET', name, 'doubled', 1) end
  return
end
if args.transcript_entry then transcribe_sent(profile, args.transcript_entry) end
set_deliveries(profile, id, 'sent', nil, may_be_duplicate)
count_message(profile, id, 'sent')
leave_outbox(profile, id)
call('DEL', name)
