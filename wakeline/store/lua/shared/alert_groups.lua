-- Merges a burst of alerts into one message. The first alert to a target is sent at once, and opens a window.
-- Alerts of other jobs within that window are held as one message until it closes. Recoveries have their own window.
-- uses: message

local MAX_MEMBERS = 500

local function is_held(profile, id)
  return id and call('HEXISTS', key.message(profile, id), 'held_until') == 1
end

-- If a held group has a message of this job, closes that group. The job's next message leaves at `at`, so the group is
-- made to leave by then too, which keeps the two in order.
local function close_group_of(profile, groups, job, at)
  local id = call('HGET', groups, 'job:' .. job)
  if not is_held(profile, id) then return end
  call('HSET', key.message(profile, id), 'closed', 1)
  if at <= now then
    enqueue(profile, id)
    set_deliveries(profile, id, 'pending')
  elseif at < tonumber(call('HGET', key.message(profile, id), 'held_until')) then
    hold(profile, id, at, 'quiet_hours')
  end
end

local function has_room(profile, id)
  if not is_held(profile, id) then return false end
  local name = key.message(profile, id)
  return call('HEXISTS', name, 'closed') == 0 and #read_list(name, 'members') < MAX_MEMBERS
end

-- Returns the id of the held message that this one joins, and the time until which their group is held.
-- The id is nil if this message starts the group. Both are nil if it is not grouped.
local function join_group(profile, message)
  local groups, job = key.alert_groups(profile, message.target), message.member.job_id
  if not job then return end
  local at = message.hold_until or now
  close_group_of(profile, groups, job, at)
  if not message.group then return end

  local closes_field = message.group .. ':closes'
  local opener_field = message.group .. ':opener'
  local message_field = message.group .. ':message'
  local window = read(groups, closes_field, opener_field, message_field)
  local closes_at = tonumber(window[closes_field] or 0)
  -- If the window closes later than a new one would, it was opened while the clock was ahead, and is replaced.
  if closes_at <= at or closes_at > at + message.group_window then
    write(groups, { [closes_field] = at + message.group_window, [opener_field] = job })
    call('PEXPIREAT', groups, at + message.group_window + LEASE)
    return
  end
  if window[opener_field] == job then return end

  local joined
  if has_room(profile, window[message_field]) then joined = window[message_field] end
  local id = joined or message.id
  write(groups, { [message_field] = id, ['job:' .. job] = id })
  return joined, closes_at
end
