-- Helpers for the two scripts that migrate the store from format 1 to format 2.

-- Renames the policy's `queue` (policy.py says why), and moves message jobs to their own pool.
-- `name` is the key of a job or a run.
local function migrate_policy(name)
  local policy = call('HGET', name, 'policy')
  if not policy then return end
  policy = string.gsub(policy, '^{"queue":', '{"broker_queue":')
  if cjson.decode(policy).kind == 'message' then policy = string.gsub(policy, '%.commands"', '.messages"', 1) end
  call('HSET', name, 'policy', policy)
end

local function migrate_unfinished_runs(profile, job)
  local holders = call('HKEYS', key.overlap_locks(profile, job))
  local waiting = call('LRANGE', key.wait_queue(profile, job), 0, -1)
  for _, ids in ipairs({ holders, waiting }) do
    for _, id in ipairs(ids) do migrate_policy(key.run(profile, id)) end
  end
end
