-- Decides whether a wake or a chat's turn may start. Only one of them runs in a conversation at a time.
-- The policy's `talk` is the conversation's id.
-- uses: end_run
local BUSY_PAUSE = 500

-- Returns how long the run must wait because the conversation is busy, or nil if it need not.
local function time_to_wait(profile, policy, gate)
  local conversation = read(key.conversation(profile, policy.talk), 'turn', 'active_at', 'room')
  if conversation.turn and call('HGET', key.run(profile, conversation.turn), 'status') == 'running' then
    return BUSY_PAUSE
  end
  if not policy.wake then return end

  -- A wake also waits for people's messages that are not yet answered, and for a pause in their activity.
  if call('EXISTS', key.overlap_locks(profile, policy.turns)) == 1 then return BUSY_PAUSE end
  local active_at = conversation.active_at or 0
  if conversation.room then
    -- Platforms report typing for a whole room, so it counts for each of the room's threads.
    active_at = math.max(active_at, call('HGET', key.conversation(profile, conversation.room), 'active_at') or 0)
  end
  local left = active_at + gate.idle_gap - now
  -- If more than the whole gap is left, the activity dates from before the clock was set back.
  if left > 0 and left <= gate.idle_gap then return left end
end

local function reset_quota_if_new_day(profile, conversation, day)
  local name = key.conversation(profile, conversation)
  if call('HGET', name, 'day') == day then return end
  for _, field in ipairs(call('HKEYS', name)) do
    if string.find(field, '^used:') then call('HDEL', name, field) end
  end
  write_conversation(profile, conversation, { day = day })
end

-- Counts a wake towards its chat's daily quota. If the quota is spent, it returns false and tells the chat once.
-- A watcher may use only half of the quota if the chat has other wakes. A reminder is never refused.
local function use_quota(profile, run, policy, gate)
  reset_quota_if_new_day(profile, policy.talk, gate.day)
  local name, own_field = key.conversation(profile, policy.talk), 'used:job:' .. run.job_id
  local job = call('HGET', key.job(profile, run.job_id), 'job')
  local must_share = policy.trigger and call('SCARD', key.wakes(profile, policy.talk)) > 1
  local refusal, told_field
  if tonumber(call('HGET', name, 'used:all') or 0) >= gate.quota then
    refusal = 'This chat has had its ' .. gate.quota .. ' wakes for today. Others are skipped'
    told_field = 'used:told'
  elseif must_share and tonumber(call('HGET', name, own_field) or 0) >= math.ceil(gate.quota / 2) then
    refusal = 'Wake ' .. cjson.decode(job).name .. " has had half of this chat's wakes for today. It is skipped"
    told_field = 'used:told:' .. run.job_id
  end
  if refusal and not policy.reminder then
    if job and call('HSETNX', name, told_field, 1) == 1 then
      announce_for(profile, job, refusal .. ' until midnight. Reminders that you set for a given time still come.')
    end
    return false
  end
  call('HINCRBY', name, 'used:all', 1)
  call('HINCRBY', name, own_field, 1)
  return true
end

-- Whether the chat's wakes are off. No timer turns them on again: they are on as soon as `off_until` has passed.
local function wakes_are_off(profile, conversation)
  local switch = read(key.conversation(profile, conversation), 'off', 'off_until')
  return switch.off ~= nil and now < (tonumber(switch.off_until) or math.huge)
end

-- Returns true if the run may start now, and gives it the conversation. Otherwise it skips the run (wakes are off,
-- or the quota is spent) or requeues it (the chat is busy, or the files of its message are not there yet).
local function take_turn(profile, id, policy, gate)
  local run = read_run(profile, id)
  local is_automatic_wake = policy.wake and run.attempt == 0 and run.trigger ~= 'manual'
  if is_automatic_wake and wakes_are_off(profile, policy.talk) then
    -- The `off` switch is written again, so that it does not expire.
    write_conversation(profile, policy.talk, { off = 1 })
    end_run(profile, id, run, { status = 'skipped', reason = 'off' })
    return false
  end
  if call('HEXISTS', key.run(profile, id), 'downloading') == 1 then
    -- The end of the download publishes the run at once. Its `ready_at` stays, so the auditor notices if none comes.
    call('ZADD', key.downloads(), 'NX', now, profile .. '/' .. id)
    publish_at(profile, id, now + LEASE)
    return false
  end
  local wait = time_to_wait(profile, policy, gate)
  if wait then
    make_ready_at(profile, id, now + wait)
    return false
  end
  -- A wake that has waited for an outage to end, or for an answer, was counted at its first try.
  local was_counted = call('HEXISTS', key.run(profile, id), 'put_back_by') == 1
  if is_automatic_wake and not was_counted and not use_quota(profile, run, policy, gate) then
    end_run(profile, id, run, { status = 'skipped', reason = 'budget' })
    return false
  end
  write_conversation(profile, policy.talk, { turn = id })
  return true
end
