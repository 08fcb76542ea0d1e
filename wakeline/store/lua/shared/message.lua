-- Moves a message between its chat's line, the held messages and the dead ones, and updates the deliveries of its runs.
-- uses: metrics

-- Returns a hash field that holds JSON, decoded. An absent field is an empty list.
local function read_list(name, field)
  return cjson.decode(call('HGET', name, field) or '[]')
end

local function append(name, field, item)
  local items = read_list(name, field)
  items[#items + 1] = item
  call('HSET', name, field, cjson.encode(items))
end

-- Sets the status of this message's delivery on each run that it speaks of.
local function set_deliveries(profile, id, status, reason, possible_duplicate)
  for _, member in ipairs(read_list(key.message(profile, id), 'members')) do
    local deliveries = {}
    if member.run_id then deliveries = read_list(key.run(profile, member.run_id), 'deliveries') end
    for _, delivery in ipairs(deliveries) do
      if delivery.message_id == id then
        delivery.status, delivery.reason = status, reason
        delivery.possible_duplicate = delivery.possible_duplicate or possible_duplicate or false
        call('HSET', key.run(profile, member.run_id), 'deliveries', cjson.encode(deliveries))
      end
    end
  end
end

-- Returns a message's member in `held`. The member starts with the message's order, padded, so that messages which are
-- held until the same time stay in order.
local function held_member(profile, id)
  return string.format('%015d/%s/%s', call('HGET', key.message(profile, id), 'order'), profile, id)
end

-- Keeps a message back until `at`. The caller sees to it that the message is in no line.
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

-- Deletes a message that was never sent, and its chat's entry in `unreported` if that names it.
local function delete_unsent(profile, id)
  local chat = call('HGET', key.message(profile, id), 'chat')
  if chat and call('HGET', key.unreported(profile), chat) == id then call('HDEL', key.unreported(profile), chat) end
  call('DEL', key.message(profile, id))
end

-- Removes the dedup records of a message that will not arrive, so that they suppress no later message.
local function drop_dedup_records(profile, id)
  for _, entry in ipairs(read_list(key.message(profile, id), 'marks')) do
    local name = key.dedup_record(profile, entry.name)
    local record = call('GET', name)
    if record and cjson.decode(record).message == entry.message then call('DEL', name) end
  end
end

local function declare_dead(profile, id, reason)
  leave_outbox(profile, id)
  write(key.message(profile, id), { state = 'dead', reason = reason })
  call('HDEL', key.message(profile, id), 'overtaken_at', 'was_set_aside')
  call('ZADD', key.dead(profile), now, id)
  count_message(profile, id, 'dead')
  drop_dedup_records(profile, id)
  set_deliveries(profile, id, 'dead', reason)
end

local MAX_IN_LINE, MAX_BYTES_IN_LINE = 10000, 64 * 2 ^ 20

local function is_line_too_long(profile, chat)
  local length = call('LLEN', key.chat_line(profile, chat))
  if length > MAX_IN_LINE then return true end
  return length > 2 and tonumber(call('HGET', key.chat(profile, chat), 'bytes')) > MAX_BYTES_IN_LINE
end

-- When jobs write faster than a chat takes their messages, gives up the oldest ones and tells the owner. It spares
-- the first message, and one that has been given a turn ahead of it, because those may be on their way.
local function trim_line(profile, chat)
  local line = key.chat_line(profile, chat)
  while is_line_too_long(profile, chat) do
    local id = call('LINDEX', line, 1)
    if id == call('HGET', key.chat(profile, chat), 'turn') then id = call('LINDEX', line, 2) end
    declare_dead(profile, id, 'too many messages were waiting for this chat')
    local content = cjson.decode(call('HGET', key.message(profile, id), 'content') or '{}')
    add_event(profile, 'overflow', cjson.encode(content.target))
  end
end

-- Puts a message at the end of its chat's line, and wakes the bridges.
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
