-- Stores the spelling under which a target's chat is heard. What was kept under the target's own spelling joins that
-- conversation. When a name moves on to another chat, nothing of the first chat's conversation goes with it.
-- keys: heard_as, unchecked_chats, transcript, conversation
-- args: profile, target, pair (absent: it is heard as it is written), source and into (the two conversations)
-- returns: whether the target is among the unchecked ones
-- uses: transcript
local profile = args.profile

local function merge_transcripts()
  local source, into = key.transcript(profile, args.source), key.transcript(profile, args.into)
  if call('EXISTS', source) == 0 then return end
  local entries = {}
  for _, list in ipairs({ source, into }) do
    for _, text in ipairs(call('LRANGE', list, 0, -1)) do
      entries[#entries + 1] = { order = cjson.decode(text).order, text = text }
    end
  end
  table.sort(entries, function(a, b) return a.order < b.order end)
  call('DEL', source, into)
  for i = math.max(1, #entries - MAX_ENTRIES + 1), #entries do call('RPUSH', into, entries[i].text) end
  call('EXPIRE', into, KEEP_CONVERSATION_SECONDS)
end

local function is_off(fields)
  return fields.off ~= nil and now < (tonumber(fields.off_until) or math.huge)
end

-- The chat keeps its own state, and gains what it lacks. Wakes that were off under either spelling stay off.
local function merge_states()
  local source, into = key.conversation(profile, args.source), key.conversation(profile, args.into)
  if call('EXISTS', source) == 0 then return end
  local old, own = as_table(call('HGETALL', source)), as_table(call('HGETALL', into))
  local merged = {}
  for name, value in pairs(old) do
    local is_quota = string.find(name, '^used:')
    if not is_quota then
      merged[name] = own[name] or value
    elseif not own.day or own.day == old.day then
      merged[name] = value + (own[name] or 0)
    end
  end
  local switch = own
  if is_off(old) and not is_off(own) then switch = old end
  merged.off, merged.off_until, merged.day = switch.off, switch.off_until, own.day or old.day
  call('HDEL', into, 'off', 'off_until')
  if next(merged) then write_conversation(profile, args.into, merged) end
  call('DEL', source)
end

if (call('HGET', key.heard_as(profile), args.target) or nil) ~= args.pair then
  call('SADD', key.unchecked_chats(profile), args.target)
end
if args.pair then
  call('HSET', key.heard_as(profile), args.target, args.pair)
  merge_transcripts()
  merge_states()
else
  call('HDEL', key.heard_as(profile), args.target)
end
return call('SISMEMBER', key.unchecked_chats(profile), args.target) == 1
