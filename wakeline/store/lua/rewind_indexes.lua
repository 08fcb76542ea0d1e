-- Brings the times in the indexes back to the present after the clock was set back, which left them far ahead.
-- keys: pending, leases, lost_attempts, chats, held, second_looks, run, chat, message
-- uses: message
local DAY = 86400000

local function later_than(index, moment)
  return call('ZRANGE', index, '(' .. moment, '+inf', 'BYSCORE')
end

for _, reference in ipairs(later_than(key.pending(), now)) do
  local run = key.run(split(reference))
  if call('EXISTS', run) == 1 then call('HSET', run, 'ready_at', now) end
  call('ZADD', key.pending(), now, reference)
end

for _, reference in ipairs(later_than(key.leases(), now + LEASE)) do
  call('ZADD', key.leases(), now + LEASE, reference)
end

for _, lost_attempt in ipairs(later_than(key.lost_attempts(), now)) do
  local profile, id = string.match(lost_attempt, '^([^/]+)/[^/]+/([^#]+)')
  local policy = call('HGET', key.run(profile, id), 'policy')
  local timeout = 0
  if policy then timeout = policy_in(policy).timeout or 0 end
  call('ZADD', key.lost_attempts(), 'LT', now + timeout, lost_attempt)
end

for _, reference in ipairs(later_than(key.chats(), now)) do
  local chat = key.chat(split(reference))
  call('HDEL', chat, 'not_before', 'recent', 'failing_since')
  local due_at = now
  local is_leased = call('HEXISTS', chat, 'token') == 1
  if is_leased then due_at = now + LEASE end
  call('ZADD', key.chats(), due_at, reference)
end

-- Quiet hours end within a day, so a message that is held for longer was held before the clock was set back.
for _, member in ipairs(later_than(key.held(), now)) do
  local profile, id = string.match(member, '^%d+/([^/]+)/(.+)$')
  local message = read(key.message(profile, id), 'reason', 'held_until')
  if message.reason == 'grouped' or message.held_until - now > DAY then hold(profile, id, now, message.reason) end
end
for _, reference in ipairs(later_than(key.second_looks(), now)) do
  call('ZADD', key.second_looks(), now, reference)
end
notify('beat')
notify('bridge')
