-- Whether a wake or a chat's turn may start. One of them at a time holds the chat.
-- uses: end_run
local LOOK_AGAIN = 500

local function chat_is_busy(profile, policy, gate)
  local talk = read(key.conversation(profile, policy.talk), 'turn', 'active_at', 'room')
  if talk.turn and call('HGET', key.run(profile, talk.turn), 'status') == 'running' then return LOOK_AGAIN end
  if not policy.wake then return end
  if call('EXISTS', key.overlap_locks(profile, policy.turns)) == 1 then return LOOK_AGAIN end
  -- Typing is told for a room, and counts for its threads too.
  local in_room = talk.room and call('HGET', key.conversation(profile, talk.room), 'active_at') or 0
  local left = math.max(talk.active_at or 0, in_room) + gate.idle_gap - now
  -- Activity that is dated in the future is from before the clock was set back.
  if left > 0 and left <= gate.idle_gap then return left end
end

-- Counts the wake unless the chat's quota is spent. One watcher may take half, so that it starves no other.
local function over_quota(profile, run, policy, gate)
  local name = key.conversation(profile, policy.talk)
  if call('HGET', name, 'day') ~= gate.day then
    for _, field in ipairs(call('HKEYS', name)) do
      if string.sub(field, 1, 5) == 'used:' then call('HDEL', name, field) end
    end
    write_conversation(profile, policy.talk, { day = gate.day })
  end
  local own, job = 'used:job:' .. run.job_id, call('HGET', key.job(profile, run.job_id), 'job')
  local shared = policy.trigger and call('SCARD', key.wakes(profile, policy.talk)) > 1
  local text, told
  if tonumber(call('HGET', name, 'used:all') or 0) >= gate.quota then
    text, told = 'This chat has had its ' .. gate.quota .. ' wakes for today. Others are skipped', 'used:told'
  elseif shared and tonumber(call('HGET', name, own) or 0) >= math.ceil(gate.quota / 2) then
    text = 'Wake ' .. cjson.decode(job).name .. " has had half of this chat's wakes for today. It is skipped"
    told = 'used:told:' .. run.job_id
  end
  if text and not policy.reminder then
    if job and call('HSETNX', name, told, 1) == 1 then
      announce_for(profile, job, text .. ' until midnight. Reminders that you set for a given time still come.')
    end
    return true
  end
  call('HINCRBY', name, 'used:all', 1)
  call('HINCRBY', name, own, 1)
end

-- If it may not, it has been skipped or put back.
local function take_turn(profile, id, policy, gate)
  local run = read_run(profile, id)
  local counts = policy.wake and run.attempt == 0 and run.trigger ~= 'manual'
  local counted = call('HEXISTS', key.run(profile, id), 'outage_since') == 1
  if counts and call('HEXISTS', key.conversation(profile, policy.talk), 'off') == 1 then
    write_conversation(profile, policy.talk, { off = 1 })
    return end_run(profile, id, run, { status = 'skipped', reason = 'off' })
  end
  local wait = chat_is_busy(profile, policy, gate)
  if wait then return make_ready_at(profile, id, now + wait) end
  if counts and not counted and over_quota(profile, run, policy, gate) then
    return end_run(profile, id, run, { status = 'skipped', reason = 'budget' })
  end
  write_conversation(profile, policy.talk, { turn = id })
  return true
end
