-- Stores what the oldest events lead to, and takes them off the stream, in one step. Only the head of
-- the stream can be committed, so events are decided once and in order, by any number of bridges.
-- keys: events, run, mark, message, outbox, held, burst, chat, chat_line, chats, second_looks
-- args: decisions: [{event, profile, run, job, status, deliveries, look_again_at, notices,
--       marks: [{name, value, message, keep_for}],
--       messages: [{id, content, chat, target, member, group, group_window, hold_until}], lines: [{talk, role, text, name}]}]
-- returns: false if another bridge came first
-- uses: burst, transcript
local head = call('XRANGE', key.events(), '-', '+', 'COUNT', 1)[1]
if not head or head[1] ~= args.decisions[1].event then return false end
-- Deleting a profile takes its events out of the stream.
for _, decision in ipairs(args.decisions) do
  if #call('XRANGE', key.events(), decision.event, decision.event) == 0 then return false end
end
release_held()

-- Returns the id of the message that will carry the text, and why it is held, if it is.
local function post(profile, message)
  -- Redis does not undo a script that fails halfway, so an earlier try may have posted this message.
  if call('HEXISTS', key.message(profile, message.id), 'content') == 1 then return { id = message.id } end
  local joined, group_until = join_burst(profile, message)
  local id = joined or message.id
  local name = key.message(profile, id)
  local reason = message.hold_until and 'quiet_hours' or group_until and 'grouped' or nil
  append(name, 'members', message.member)
  if not joined then
    local order = call('INCR', key.order())
    write(name, { content = message.content, chat = message.chat, order = order, state = 'pending', created_at = now })
    call('ZADD', key.outbox(profile), order, id)
    if reason then hold(profile, id, group_until or message.hold_until, reason) else enqueue(profile, id) end
  end
  return { id = id, reason = reason }
end

for _, decision in ipairs(args.decisions) do
  local profile, carriers = decision.profile, {}
  for _, message in ipairs(decision.messages) do carriers[message.id] = post(profile, message) end

  for _, line in ipairs(decision.lines) do transcribe(profile, line.talk, line.role, line.text, line.name) end

  for _, mark in ipairs(decision.marks) do
    local name, carrier = key.mark(profile, mark.name), carriers[mark.message or '']
    if mark.value then call('SET', name, mark.value, 'PX', mark.keep_for) else call('DEL', name) end
    if carrier then append(key.message(profile, carrier.id), 'marks', { name = mark.name, message = mark.message }) end
  end

  local run = decision.run and key.run(profile, decision.run)
  local status = run and call('HGET', run, 'status')
  if status then
    for _, delivery in ipairs(decision.deliveries) do
      local carrier = carriers[delivery.message_id or '']
      if carrier then delivery.message_id, delivery.reason = carrier.id, carrier.reason end
      if delivery.status == 'suppressed' then count_metric(profile, 1, 'suppressed', as_word(delivery.reason)) end
      append(run, 'deliveries', delivery)
    end
    -- A late result may have come meanwhile, with an event of its own.
    if status == decision.status then call('HSET', run, 'decided', 1) end
  end
  if decision.look_again_at then
    call('ZADD', key.second_looks(), decision.look_again_at, profile .. '/' .. decision.job)
  end
  for _, notice in ipairs(decision.notices) do announce(profile, notice) end
  call('XDEL', key.events(), decision.event)
end
return true
