-- Keeps the count of a job's `expect_every` through a pause that has an end, or that holds all jobs. The count stands
-- still in such a pause. If it started anew, a nightly pause would hide a job that never succeeds.

-- Moves the start of the count on by the length of the pause that now ends.
local function continue_count(name, fields)
  local old = read(name, 'paused_at', 'paused_slot', 'expected_since', 'scheduled_since', 'last_success_at',
    'chance_at')
  local last_success = tonumber(old.last_success_at or 0)
  local start = math.max(last_success, tonumber(old.expected_since or old.scheduled_since))
  start = start + now - math.max(start, tonumber(old.paused_at))
  call('HSET', name, 'expected_since', start)

  -- If the pause left out a slot that would have been in time, the job may wait for its next one, but only once.
  local slot, expect_every = tonumber(old.paused_slot), tonumber(cjson.decode(fields.job).expect_every)
  if not (slot and expect_every and fields.next_run_at) then return end
  local was_left_out = slot < fields.next_run_at and slot <= now
  local had_chance = tonumber(old.chance_at or 0) > last_success
  if was_left_out and slot <= start + expect_every * 1000 and not had_chance then
    call('HSET', name, 'chance_at', fields.next_run_at)
  end
end

-- Call it before `fields` are written. `old` has the job's `state`, `pause`, `paused_at` and `next_run_at`.
local function keep_count(name, old, fields)
  if old.state == 'scheduled' and fields.pause then
    write(name, { paused_at = now, paused_slot = old.next_run_at })
  elseif old.state == 'scheduled' then
    if tonumber(old.next_run_at) ~= fields.next_run_at then call('HDEL', name, 'chance_at') end
  elseif old.state and not fields.pause then
    if old.pause and old.paused_at and fields.state == 'scheduled' then
      continue_count(name, fields)
    else
      call('HDEL', name, 'expected_since', 'chance_at')
    end
    call('HDEL', name, 'paused_at', 'paused_slot')
  end
end
