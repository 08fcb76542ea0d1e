-- Finds the jobs of a profile that the indexes show to be late or waiting, so that the auditor looks at them at once.
-- The auditor reaches all other jobs in its slower sweep.
-- keys: due, pending, leases, questions, lost_attempts, run, turn_jobs
-- args: profile, grace
-- returns: job ids
local LOOKED_AT = 500
local before, found, ids = now - args.grace, {}, {}

local function suspect(profile, job)
  if profile == args.profile and job and not found[job] then
    found[job] = true
    ids[#ids + 1] = job
  end
end

local function overdue_members(index)
  return call('ZRANGE', index, '-inf', before, 'BYSCORE', 'LIMIT', 0, LOOKED_AT)
end

for _, reference in ipairs(overdue_members(key.due())) do suspect(split(reference)) end

for _, index in ipairs({ key.leases(), key.questions() }) do
  for _, reference in ipairs(overdue_members(index)) do
    local profile, id = split(reference)
    suspect(profile, call('HGET', key.run(profile, id), 'job_id'))
  end
end

for _, reference in ipairs(call('ZRANGE', key.pending(), 0, LOOKED_AT - 1)) do
  local profile, id = split(reference)
  local run = read(key.run(profile, id), 'job_id', 'created_at', 'ready_at', 'waiting_for')
  local is_late = tonumber(run.ready_at or run.created_at or now) <= before
  if run.waiting_for or is_late then suspect(profile, run.job_id) end
end

for _, lost_attempt in ipairs(call('ZRANGE', key.lost_attempts(), 0, LOOKED_AT - 1)) do
  suspect(string.match(lost_attempt, '^([^/]+)/([^/]+)/'))
end

-- The turns of a chat have no stored job, so no sweep would come to them.
for _, job in ipairs(call('SRANDMEMBER', key.turn_jobs(args.profile), LOOKED_AT)) do suspect(args.profile, job) end
return ids
