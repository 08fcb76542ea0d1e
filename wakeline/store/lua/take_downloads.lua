-- Gives a bridge a lease on turns whose files are yet to be downloaded, and renews the leases that it has.
-- keys: downloads, run
-- args: held (a list of profile/run), limit
-- returns: a list of profile/run
local LOOKED_AT = 500
local taken = {}
for _, reference in ipairs(args.held) do call('ZADD', key.downloads(), 'XX', now + LEASE, reference) end

local entries = call('ZRANGE', key.downloads(), 0, LOOKED_AT - 1, 'WITHSCORES')
for i = 1, #entries, 2 do
  local reference, lease_ends = entries[i], tonumber(entries[i + 1])
  if call('HGET', key.run(split(reference)), 'status') ~= 'queued' then
    -- The turn was cancelled, or its profile was removed.
    call('ZREM', key.downloads(), reference)
  elseif #taken < args.limit and not lease_holds(lease_ends) then
    call('ZADD', key.downloads(), now + LEASE, reference)
    taken[#taken + 1] = reference
  end
end
return taken
