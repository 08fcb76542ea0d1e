-- A chat's transcript: its newest lines, each a JSON object.
local MAX_TRANSCRIPT, MAX_ENTRY, CONVERSATION_AFTERLIFE = 200, 24000, 400 * 86400

local function transcribe(profile, talk, role, text, name)
  local list = key.transcript(profile, talk)
  local entry = { role = role, text = whole_characters(text, MAX_ENTRY), name = name, at = now }
  entry.order = call('INCR', key.order())
  call('RPUSH', list, cjson.encode(entry))
  call('LTRIM', list, -MAX_TRANSCRIPT, -1)
  call('EXPIRE', list, CONVERSATION_AFTERLIFE)
end

local function write_conversation(profile, talk, fields)
  write(key.conversation(profile, talk), fields)
  call('EXPIRE', key.conversation(profile, talk), CONVERSATION_AFTERLIFE)
end
