-- Reads the services' last heartbeats, and which workers are drained.
-- keys: services, drained
-- args: within
-- returns: {heartbeats: [time, info] of each service seen within that span, drained: the workers' stable ids}
local heartbeats = {}
for _, value in ipairs(call('HVALS', key.services())) do
  local seen_at, info = split(value)
  if math.abs(now - seen_at) <= args.within then heartbeats[#heartbeats + 1] = { seen_at, info } end
end
return { heartbeats = heartbeats, drained = call('HKEYS', key.drained()) }
