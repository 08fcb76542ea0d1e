-- Migrates the runs that have no stored job, such as chats' turns, from format 1 to 2. It also notes the services of
-- the old release, which are about to stop, so that the auditor can name the machines to upgrade.
-- keys: pending, leases, run, job, overlap_locks, wait_queue, turn_jobs, services, outdated
-- uses: migrate_1
local done = {}
for _, index in ipairs({ key.pending(), key.leases() }) do
  for _, reference in ipairs(call('ZRANGE', index, 0, -1)) do
    local profile, id = split(reference)
    local run = read(key.run(profile, id), 'job_id', 'trigger')
    if run.job_id then
      local job = key.job(profile, run.job_id)
      if not done[job] and call('EXISTS', job) == 0 then
        done[job] = true
        migrate_unfinished_runs(profile, run.job_id)
        if run.trigger == 'chat' then call('SADD', key.turn_jobs(profile), run.job_id) end
      end
    end
  end
end

-- Another process may have finished the migration, and new services may be running by now.
if call('GET', key.format()) ~= '1' then return end
for _, value in ipairs(call('HVALS', key.services())) do
  local _, info = split(value)
  local service = cjson.decode(info)
  call('HSET', key.outdated(), service.machine .. '/' .. service.kind, now)
end
