-- Takes the runs that are to be published to Celery, and gives each the next number of its queue. A run that is still
-- queued after the length of a lease is looked at again. It is published a second time only if its message must have
-- been lost, because its queue is empty or a later number has been claimed.
-- keys: pending, run, published, claimed; reads the length of Celery's lists
-- args: limit
-- returns: {tickets: [profile, run, job, queue, number, name], more, next_at}
local tickets = {}

local function needs_publishing(run, queue)
  if not run.number or queue ~= policy_in(run.policy).broker_queue then return true end
  if call('LLEN', queue) == 0 then return true end
  return tonumber(call('HGET', key.claimed(), queue) or 0) > tonumber(run.number)
end

local function publish(profile, id, run)
  -- A run follows its job to another queue, so that correcting a wrong queue frees it.
  local job = read(key.job(profile, run.job_id), 'policy', 'name')
  local policy = job.policy or run.policy
  local queue = policy_in(policy).broker_queue
  if not needs_publishing(run, queue) then return end
  local number = call('HINCRBY', key.published(), queue, 1)
  local fields = { number = number }
  if policy ~= run.policy then fields.policy = policy end
  write(key.run(profile, id), fields)
  tickets[#tickets + 1] = { profile, id, run.job_id, queue, number, job.name }
end

local references = due_members(key.pending(), args.limit)
for _, reference in ipairs(references) do
  local profile, id = split(reference)
  local run = read(key.run(profile, id), 'job_id', 'policy', 'number')
  if run.job_id then
    publish(profile, id, run)
    call('ZADD', key.pending(), now + LEASE, reference)
  else
    -- The run has been deleted from outside. The auditor reports its job, and the other runs must go on.
    call('ZREM', key.pending(), reference)
  end
end
return { tickets = tickets, more = #references == args.limit, next_at = first_score(key.pending()) }
