-- keys: services, drained
-- args: within
-- returns: {heard: [time, info] of each service heard within that span, drained: seats}
local alive = {}
for _, value in ipairs(call('HVALS', key.services())) do
  local seen_at, info = split(value)
  if math.abs(now - seen_at) <= args.within then alive[#alive + 1] = { seen_at, info } end
end
return { heard = alive, drained = call('HKEYS', key.drained()) }
