-- Leases to a bridge the chats that have something to send. Before that it releases the held messages whose time has
-- come, and puts the last run of each job that is due for a second look into the stream again.
-- keys: held, chats, chat, chat_line, message, uptime, second_looks, job, events, outbox, run, quiet_jobs
-- args: limit, token
-- returns: {chats: [profile, chat], wait: time until there is more}
-- uses: uptime, release
local lapses_count = note_uptime()
release_held()

for _, reference in ipairs(due_members(key.second_looks(), 500)) do
  local profile, id = split(reference)
  local job = read(key.job(profile, id), 'last_run_id', 'last_status')
  if job.last_run_id then add_event(profile, 'run', job.last_run_id, 'status', job.last_status, 'second_look', 1) end
  call('ZREM', key.second_looks(), reference)
end

local chats = {}
for _, reference in ipairs(due_members(key.chats(), args.limit)) do
  local profile, chat = split(reference)
  local name = key.chat(profile, chat)
  if lapses_count or call('HEXISTS', name, 'token') == 0 then
    call('HSET', name, 'token', args.token)
    call('ZADD', key.chats(), now + LEASE, reference)
    chats[#chats + 1] = { profile, chat }
  else
    -- Redis has just had an outage, so the bridge that held this chat gets time to come back.
    call('ZADD', key.chats(), now + 1000, reference)
  end
end
local next_at = earlier(first_score(key.chats()), first_score(key.held()))
if not next_at then return { chats = chats } end
return { chats = chats, wait = next_at - now }
