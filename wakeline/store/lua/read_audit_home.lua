-- Reads what the auditor needs beside the jobs: which runs are running, and what waits to be decided or sent.
-- keys: leases, run, job, events, outdated, uptime, outbox, message, chats, chat, chat_line, unreported, dead,
--       backups, listening, listening_gaps
-- args: profile
-- returns: the fields of HomeFacts, in audit/facts.py
-- uses: listening
local LOOKED_AT = 200
local profile = args.profile

local running = {}
for _, reference in ipairs(call('ZRANGE', key.leases(), 0, LOOKED_AT - 1)) do
  local owner, id = split(reference)
  local run = read(key.run(owner, id), 'job_id', 'policy')
  if run.policy then
    local facts = { broker_queue = policy_in(run.policy).broker_queue }
    if owner == profile then facts.job_name = call('HGET', key.job(owner, run.job_id), 'name') or nil end
    running[#running + 1] = facts
  end
end

-- For each chat, the message that has been free to leave for longest.
local oldest = {}
local function consider(id)
  local message = read(key.message(profile, id), 'chat', 'waiting_since', 'held_until', 'reason')
  message.id, message.free_since = id, tonumber(message.held_until or message.waiting_since)
  if not message.free_since then return end
  local other = oldest[message.chat]
  if not other or message.free_since < other.free_since then oldest[message.chat] = message end
end
for _, id in ipairs(call('ZRANGE', key.outbox(profile), 0, LOOKED_AT - 1)) do consider(id) end
for _, reference in ipairs(call('ZRANGE', key.chats(), 0, LOOKED_AT - 1)) do
  local owner, chat = split(reference)
  if owner == profile then
    local first = call('LINDEX', key.chat_line(profile, chat), 0)
    if first then consider(first) end
  end
end

local messages = {}
for chat, message in pairs(oldest) do
  if message.free_since <= now then
    local state = read(key.chat(profile, chat), 'failing_since', 'recent')
    local tries = cjson.decode(state.recent or '[]')
    message.failing_since, message.last_try = state.failing_since, tries[#tries]
    message.is_in_line = call('LPOS', key.chat_line(profile, chat), message.id) ~= false
    message.target = cjson.decode(call('HGET', key.message(profile, message.id), 'content')).target
    messages[#messages + 1] = message
  end
end

local unreported = {}
for _, id in ipairs(call('HVALS', key.unreported(profile))) do
  local message, died_at = read(key.message(profile, id), 'content', 'reason'), call('ZSCORE', key.dead(profile), id)
  if died_at then
    local target = cjson.decode(message.content).target
    unreported[#unreported + 1] = { id = id, target = target, reason = message.reason, died_at = died_at }
  end
end

local undecided_since
local event = call('XRANGE', key.events(), '-', '+', 'COUNT', 1)[1]
if event then
  -- An event of format 1 has its time only in its id.
  undecided_since = as_table(event[2]).at or string.match(event[1], '^%d+')
end
local listened_at, gaps = call('HGET', key.listening(), 'seen_at') or nil, {}
for i, gap in ipairs(call('LRANGE', key.listening_gaps(), 0, -1)) do gaps[i] = cjson.decode(gap) end
return {
  is_listening = is_listening(listened_at), listened_at = listened_at, listening_gaps = gaps,
  now = now, running = running, messages = messages, unreported = unreported,
  undecided_since = undecided_since,
  outdated = as_table(call('HGETALL', key.outdated())),
  backups = call('GET', key.backups()) or nil,
  clock_was_at = call('HGET', key.uptime(), 'highest') or nil,
}
