-- Moving a message, and keeping the deliveries of its runs in step with it.
-- uses: metrics

local function decoded(name, field)
  return cjson.decode(call('HGET', name, field) or '[]')
end

local function append(name, field, item)
  local items = decoded(name, field)
  items[#items + 1] = item
  call('HSET', name, field, cjson.encode(items))
end

local function set_deliveries(profile, id, status, reason, possible_duplicate)
  for _, member in ipairs(decoded(key.message(profile, id), 'members')) do
    local deliveries = member.run_id and decoded(key.run(profile, member.run_id), 'deliveries') or {}
    for _, delivery in ipairs(deliveries) do
      if delivery.message_id == id then
        delivery.status, delivery.reason = status, reason
        delivery.possible_duplicate = delivery.possible_duplicate or possible_duplicate or false
        call('HSET', key.run(profile, member.run_id), 'deliveries', cjson.encode(deliveries))
      end
    end
  end
end

local function held_member(profile, id)
  return string.format('%015d/%s/%s', call('HGET', key.message(profile, id), 'order'), profile, id)
end

local function hold(profile, id, at, reason)
  write(key.message(profile, id), { held_until = at, reason = reason })
  call('ZADD', key.held(), at, held_member(profile, id))
end

local function leave_line(profile, id)
  local chat = call('HGET', key.message(profile, id), 'chat')
  if call('HGET', key.chat(profile, chat), 'turn') == id then call('HDEL', key.chat(profile, chat), 'turn') end
  if call('LREM', key.chat_line(profile, chat), 1, id) == 1 then
    call('HINCRBY', key.chat(profile, chat), 'bytes', -call('HSTRLEN', key.message(profile, id), 'content'))
  end
end

local function leave_outbox(profile, id)
  leave_line(profile, id)
  call('ZREM', key.held(), held_member(profile, id))
  call('ZREM', key.outbox(profile), id)
  call('ZREM', key.dead(profile), id)
end

-- Only a message that was sent, or is on its way, can make another a duplicate.
local function void_marks(profile, id)
  for _, entry in ipairs(decoded(key.message(profile, id), 'marks')) do
    local mark = call('GET', key.mark(profile, entry.name))
    if mark and cjson.decode(mark).message == entry.message then call('DEL', key.mark(profile, entry.name)) end
  end
end

local function declare_dead(profile, id, reason)
  leave_outbox(profile, id)
  write(key.message(profile, id), { state = 'dead', reason = reason })
  call('HDEL', key.message(profile, id), 'overtaken_at', 'was_set_aside')
  call('ZADD', key.dead(profile), now, id)
  count_message(profile, id, 'dead')
  void_marks(profile, id)
  set_deliveries(profile, id, 'dead', reason)
end

-- A chat that is slower than its jobs loses its oldest messages, and the owner is told. The first message is
-- spared, and so is one that has been given a turn ahead of it, since those may be on their way.
local MAX_WAITING, MAX_WAITING_BYTES = 10000, 64 * 2 ^ 20
local function trim_line(profile, chat)
  local line = key.chat_line(profile, chat)
  while call('LLEN', line) > MAX_WAITING
    or (call('LLEN', line) > 2 and tonumber(call('HGET', key.chat(profile, chat), 'bytes')) > MAX_WAITING_BYTES) do
    local id = call('LINDEX', line, 1)
    if id == call('HGET', key.chat(profile, chat), 'turn') then id = call('LINDEX', line, 2) end
    declare_dead(profile, id, 'too many messages were waiting for this chat')
    add_event(profile, 'overflow', cjson.encode(decoded(key.message(profile, id), 'content').target))
  end
end

local function enqueue(profile, id)
  local name = key.message(profile, id)
  local chat = call('HGET', name, 'chat')
  call('ZREM', key.held(), held_member(profile, id))
  call('HDEL', name, 'held_until', 'reason')
  write(name, { state = 'pending', waiting_since = now })
  call('RPUSH', key.chat_line(profile, chat), id)
  call('HINCRBY', key.chat(profile, chat), 'bytes', call('HSTRLEN', name, 'content'))
  trim_line(profile, chat)
  call('PERSIST', key.chat(profile, chat))
  call('ZADD', key.chats(), 'NX', now, profile .. '/' .. chat)
  notify('bridge')
end

local function release_held()
  for _, member in ipairs(due_members(key.held(), -1)) do
    local profile, id = string.match(member, '^%d+/([^/]+)/(.+)$')
    enqueue(profile, id)
    set_deliveries(profile, id, 'pending')
  end
end
