-- Removes all that a profile has, unless one of its runs is running. It does so in one step, however long that takes,
-- because the other scripts assume that whatever an index names exists.
-- keys: every key of the profile; due, boot_jobs, pending, questions, leases, lost_attempts, chats, held, unrecorded,
--       events, profiles, bundles, watchers
-- args: profile, pattern (matches the profile's keys)
-- returns: {running: run ids}, or {jobs, runs, messages}: how many were removed
local STEP = 1000
local profile = args.profile

-- Returns those members of a shared index that belong to the profile.
local function own_members(members)
  local found = {}
  for _, member in ipairs(members) do
    if string.match(member, '^([^/]+)/') == profile then found[#found + 1] = member end
  end
  return found
end

local running = {}
for i, reference in ipairs(own_members(call('ZRANGE', key.leases(), 0, -1))) do
  local _, id = split(reference)
  running[i] = id
end
if #running > 0 then return { running = running } end

local removed = {
  jobs = call('ZCARD', key.jobs(profile)),
  runs = call('ZCARD', key.runs(profile)),
  messages = call('ZCARD', key.outbox(profile)) + call('ZCARD', key.dead(profile)),
}
for _, index in ipairs({ key.due(), key.pending(), key.questions(), key.lost_attempts(), key.chats() }) do
  for _, member in ipairs(own_members(call('ZRANGE', index, 0, -1))) do call('ZREM', index, member) end
end
-- The members of this index begin with the message's order, and the profile comes second.
for _, member in ipairs(call('ZRANGE', key.held(), 0, -1)) do
  if string.match(member, '^[^/]*/([^/]+)/') == profile then call('ZREM', key.held(), member) end
end
for _, index in ipairs({ key.boot_jobs(), key.unrecorded() }) do
  for _, member in ipairs(own_members(call('SMEMBERS', index))) do call('SREM', index, member) end
end
for _, member in ipairs(own_members(call('HKEYS', key.watchers()))) do
  call('HDEL', key.watchers(), member)
  call('INCR', key.watch_version())
end
call('SREM', key.profiles(), profile)
call('HDEL', key.bundles(), profile)

local from = '-'
repeat
  local events = call('XRANGE', key.events(), from, '+', 'COUNT', STEP)
  for _, event in ipairs(events) do
    if as_table(event[2]).profile == profile then call('XDEL', key.events(), event[1]) end
    from = '(' .. event[1]
  end
until #events < STEP

local cursor = '0'
repeat
  local page = call('SCAN', cursor, 'MATCH', args.pattern, 'COUNT', STEP)
  cursor = page[1]
  if #page[2] > 0 then call('UNLINK', unpack(page[2])) end
until cursor == '0'
return removed
