-- Stores the bridge's decisions about the oldest events, and takes those events off the stream, in one step. Only the
-- head of the stream can be committed, so events are decided once and in order, by any number of bridges.
-- keys: events, run, dedup_record, message, outbox, held, alert_groups, chat, chat_line, chats, second_looks,
--       transcript, conversation, quiet_jobs, large_outputs
-- args: decisions: [{event, profile, run, job, status, deliveries, would_send, look_again_at, notices,
--       dedup_changes: [{name, value, message, keep_for}],
--       messages: [{id, content, chat, earlier_chats, target, member, group, group_window, hold_until,
--         digest: {digest_target, digest_at, result_at}}], quiet_jobs: [{target, job, digest_at}],
--       transcript_entries: [{conversation, role, text, name, reminder}]}]
-- returns: false if another bridge came first
-- uses: alert_groups, release, transcript, large_output
local head = call('XRANGE', key.events(), '-', '+', 'COUNT', 1)[1]
if not head or head[1] ~= args.decisions[1].event then return false end
-- Each event must still be in the stream. It may not be, because deleting a profile removes its events.
for _, decision in ipairs(args.decisions) do
  if #call('XRANGE', key.events(), decision.event, decision.event) == 0 then return false end
end
release_held()

-- The chat whose line a message joins. Messages may still wait under a name of the chat, from before its id was known.
-- Until they are gone, new ones queue up behind them.
local function line_of(profile, message)
  for _, chat in ipairs(message.earlier_chats) do
    if call('EXISTS', key.chat_line(profile, chat)) == 1 then return chat end
  end
  return message.chat
end

-- Puts a message into the outbox, or adds it to a group that is there. Returns its carrier: {id, reason}, which are
-- the id of the message that will carry the text, and why that one is held, if it is.
local function post(profile, message)
  -- Redis does not undo a script that fails halfway, so an earlier try may have posted this message.
  if call('HEXISTS', key.message(profile, message.id), 'content') == 1 then return { id = message.id } end
  local joined, group_until
  if not message.digest then joined, group_until = join_group(profile, message) end
  local id = joined or message.id
  local name = key.message(profile, id)
  local reason
  if message.digest then
    reason = 'digest'
    write(name, message.digest)
  elseif message.hold_until then
    reason = 'quiet_hours'
  elseif group_until then
    reason = 'grouped'
  end
  append(name, 'members', message.member)
  if not joined then
    local order, chat = call('INCR', key.order()), line_of(profile, message)
    write(name, { content = message.content, chat = chat, order = order, state = 'pending', created_at = now })
    call('ZADD', key.outbox(profile), order, id)
    if reason then
      hold(profile, id, group_until or message.hold_until, reason)
    else
      enqueue(profile, id)
    end
  end
  return { id = id, reason = reason }
end

local function store_dedup_change(profile, change, carriers)
  local name = key.dedup_record(profile, change.name)
  if change.value then
    call('SET', name, change.value, 'PX', change.keep_for)
  else
    call('DEL', name)
  end
  local carrier = carriers[change.message or '']
  if carrier then
    append(key.message(profile, carrier.id), 'marks', { name = change.name, message = change.message })
  end
end

local function store_deliveries(profile, decision, carriers)
  local run = key.run(profile, decision.run)
  local status, bytes = unpack(call('HMGET', run, 'status', 'bytes'))
  if not status then return end
  for _, delivery in ipairs(decision.deliveries) do
    local carrier = carriers[delivery.message_id or '']
    if carrier then delivery.message_id, delivery.reason = carrier.id, carrier.reason end
    if delivery.status == 'suppressed' then count_metric(profile, 1, 'suppressed', reason_label(delivery.reason)) end
    append(run, 'deliveries', delivery)
  end
  if decision.would_send then call('HSET', run, 'would_send', decision.would_send) end
  -- If a late result has changed the status meanwhile, that result has an event of its own, still to be decided.
  if status == decision.status then
    call('HSET', run, 'decided', 1)
    note_if_large(profile, decision.run, bytes)
  end
end

for _, decision in ipairs(args.decisions) do
  local profile, carriers = decision.profile, {}
  for _, message in ipairs(decision.messages) do carriers[message.id] = post(profile, message) end
  for _, entry in ipairs(decision.transcript_entries) do transcribe_sent(profile, entry) end
  for _, change in ipairs(decision.dedup_changes) do store_dedup_change(profile, change, carriers) end
  for _, note in ipairs(decision.quiet_jobs) do note_quiet_job(profile, note) end
  if decision.run then store_deliveries(profile, decision, carriers) end
  if decision.look_again_at then
    call('ZADD', key.second_looks(), decision.look_again_at, profile .. '/' .. decision.job)
  end
  for _, notice in ipairs(decision.notices) do announce(profile, notice) end
  call('XDEL', key.events(), decision.event)
end
return true
