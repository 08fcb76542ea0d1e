-- What the auditor needs to know beside the jobs: who takes up the slots, and what waits to be decided or sent.
-- keys: leases, run, job, events, outdated, uptime, outbox, message, chats, chat, chat_line, unreported, dead
-- args: profile
local LOOKED_AT = 200
local profile = args.profile

local running = {}
for _, reference in ipairs(call('ZRANGE', key.leases(), 0, LOOKED_AT - 1)) do
  local owner, id = split(reference)
  local run = read(key.run(owner, id), 'job_id', 'policy')
  if run.policy then
    local name = owner == profile and call('HGET', key.job(owner, run.job_id), 'name') or nil
    running[#running + 1] = { broker_queue = policy_in(run.policy).broker_queue, job_name = name }
  end
end

-- For each chat, the message that has been free to leave for longest.
local oldest = {}
local function consider(id)
  local message = read(key.message(profile, id), 'chat', 'waiting_since', 'held_until', 'reason')
  message.id, message.free_since = id, tonumber(message.held_until or message.waiting_since)
  local other = oldest[message.chat or '']
  if message.free_since and (not other or message.free_since < other.free_since) then oldest[message.chat] = message end
end
for _, id in ipairs(call('ZRANGE', key.outbox(profile), 0, LOOKED_AT - 1)) do consider(id) end
for _, reference in ipairs(call('ZRANGE', key.chats(), 0, LOOKED_AT - 1)) do
  local owner, chat = split(reference)
  local first = owner == profile and call('LINDEX', key.chat_line(profile, chat), 0)
  if first then consider(first) end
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

local event = call('XRANGE', key.events(), '-', '+', 'COUNT', 1)[1]
return {
  now = now, running = running, messages = messages, unreported = unreported,
  -- An event of format 1 has its time only in its id.
  undecided_since = event and (as_table(event[2]).at or string.match(event[1], '^%d+')),
  outdated = as_table(call('HGETALL', key.outdated())),
  clock_was_at = call('HGET', key.uptime(), 'highest') or nil,
}
