-- Writes a conversation's state, and its transcript: a list of its newest entries, each a JSON object.
local MAX_ENTRIES, MAX_ENTRY_BYTES = 200, 24000
local KEEP_CONVERSATION_SECONDS = 400 * 86400

local function transcribe(profile, conversation, role, text, name, question_id)
  local list = key.transcript(profile, conversation)
  local entry = { role = role, text = shortened(text, MAX_ENTRY_BYTES), name = name, at = now }
  entry.question_id, entry.order = question_id, call('INCR', key.order())
  call('RPUSH', list, cjson.encode(entry))
  call('LTRIM', list, -MAX_ENTRIES, -1)
  call('EXPIRE', list, KEEP_CONVERSATION_SECONDS)
end

local function write_conversation(profile, conversation, fields)
  write(key.conversation(profile, conversation), fields)
  call('EXPIRE', key.conversation(profile, conversation), KEEP_CONVERSATION_SECONDS)
end

-- Notes a message that has reached its chat.
-- `entry` is {conversation, role, text, name, question_id, reminder (its run's id)}.
local function transcribe_sent(profile, entry)
  transcribe(profile, entry.conversation, entry.role, entry.text, entry.name, entry.question_id)
  if entry.reminder then write_conversation(profile, entry.conversation, { reminder = entry.reminder }) end
end
