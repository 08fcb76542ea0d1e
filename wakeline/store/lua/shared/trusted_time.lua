-- Gives the time by which retention measures ages, so that a clock which leaps ahead does not wipe the history.
-- When more than an hour has passed since retention last looked, the clock has leapt or Wakeline was down. Such a gap
-- is left out of the time until the clock has run on for a day. The gaps are kept in the hash `uptime`.
local MAX_STEP, PROBATION = 3600000, 86400000

-- Shortens the newest gaps by the amount that the clock has gone back.
local function undo_gaps(gaps, amount)
  while amount > 0 and #gaps > 0 do
    local gap = gaps[#gaps]
    local undone = math.min(amount, gap.length)
    gap.length, amount = gap.length - undone, amount - undone
    if gap.length == 0 then table.remove(gaps) end
  end
end

local function trusted_time()
  local record = read(key.uptime(), 'retention_seen_at', 'retention_gaps')
  local gaps = cjson.decode(record.retention_gaps or '[]')
  local step = now - tonumber(record.retention_seen_at or now)
  if step < 0 then
    undo_gaps(gaps, -step)
  else
    -- Each gap waits out a day of its own. Otherwise a machine that sleeps every night would never prune.
    for _, gap in ipairs(gaps) do gap.held = gap.held + math.min(step, MAX_STEP) end
    while #gaps > 0 and gaps[1].held >= PROBATION do table.remove(gaps, 1) end
    if step > MAX_STEP then gaps[#gaps + 1] = { length = step, held = 0 } end
  end
  -- Each write costs an fsync, so the record is brought up to date once a minute.
  if not record.retention_seen_at or math.abs(step) >= 60000 then
    write(key.uptime(), { retention_seen_at = now, retention_gaps = cjson.encode(gaps) })
  end
  local trusted = now
  for _, gap in ipairs(gaps) do trusted = trusted - gap.length end
  return trusted
end
