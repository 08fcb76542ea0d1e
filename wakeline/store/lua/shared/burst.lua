-- Grouping. The first alert to a target goes at once and opens a window; those of other jobs within
-- the window are held as one message until it closes. Recoveries have a window of their own.
-- uses: message

local MAX_MEMBERS = 500

local function is_held(profile, id)
  return id and call('HEXISTS', key.message(profile, id), 'held_until') == 1
end

-- A job's messages keep their order, so a group that speaks of this job goes out first.
local function close_group_of(profile, burst, job, at)
  local id = call('HGET', burst, 'job:' .. job)
  if not is_held(profile, id) then return end
  call('HSET', key.message(profile, id), 'closed', 1)
  if at <= now then
    enqueue(profile, id)
    set_deliveries(profile, id, 'pending')
  elseif at < tonumber(call('HGET', key.message(profile, id), 'held_until')) then
    hold(profile, id, at, 'quiet_hours')
  end
end

-- Returns the message that this one joins, if any, and the time until which it is held for grouping.
local function join_burst(profile, message)
  local burst, job, at = key.burst(profile, message.target), message.member.job_id, message.hold_until or now
  if not job then return end
  close_group_of(profile, burst, job, at)
  if not message.group then return end

  local closes, opener, open = message.group .. ':closes', message.group .. ':opener', message.group .. ':message'
  local state = read(burst, closes, opener, open)
  -- A window that closes later than a new one would was opened while the clock was ahead.
  local closes_at = tonumber(state[closes] or 0)
  if closes_at <= at or closes_at > at + message.group_window then
    write(burst, { [closes] = at + message.group_window, [opener] = job })
    call('PEXPIREAT', burst, at + message.group_window + LEASE)
    return
  end
  if state[opener] == job then return end

  local id = state[open]
  local joins = is_held(profile, id) and call('HEXISTS', key.message(profile, id), 'closed') == 0
    and #decoded(key.message(profile, id), 'members') < MAX_MEMBERS
  id = joins and id or message.id
  write(burst, { [open] = id, ['job:' .. job] = id })
  return joins and id or nil, closes_at
end
