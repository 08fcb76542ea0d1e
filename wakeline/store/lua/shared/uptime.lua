-- Notices outages of Redis and leaps of its clock, so that neither is mistaken for the death of a lease's holder.

-- Every service writes at least every 2 s, so a gap longer than this is an outage. A shorter gap does no harm, because
-- a lease outlasts it.
local OUTAGE = 4000
-- A clock that goes back by more than this has been set. The beat then plans the jobs again.
local LEAP = 60000

-- Notes that Redis works now. Returns whether a lapsed lease can be taken to mean that its holder is gone. Just after
-- an outage it cannot, and holders get the length of one lease to come back.
local function note_uptime()
  local uptime = read(key.uptime(), 'seen_at', 'spare_until')
  local spare_until = math.min(tonumber(uptime.spare_until or 0), now + LEASE)
  local gap = now - tonumber(uptime.seen_at or now)
  if gap > OUTAGE then spare_until = now + LEASE end
  if gap < -LEAP then
    local leapt_from = math.max(uptime.seen_at, call('HGET', key.uptime(), 'leapt_from') or 0)
    write(key.uptime(), { leapt_from = leapt_from, highest = leapt_from })
  end
  -- Each write costs an fsync, so a busy second writes once.
  if not uptime.seen_at or math.abs(gap) > 500 then
    write(key.uptime(), { seen_at = now, spare_until = spare_until })
  end
  return now >= spare_until
end
