-- Numbers the runs that are to be published. A published run comes up again after a lease, and is
-- published again only if its message must be gone: its queue is empty, or a later one was claimed.
-- keys: pending, run, published, claimed; reads the length of Celery's lists
-- args: limit
-- returns: {tickets: [profile, run, job, queue, number, name], more, next_at}
local tickets = {}
local references = due_members(key.pending(), args.limit)
for _, reference in ipairs(references) do
  local profile, id = split(reference)
  local name = key.run(profile, id)
  local run = read(name, 'job_id', 'policy', 'number')
  -- A run follows its job to another queue, so that correcting a wrong queue frees it.
  local job = read(key.job(profile, run.job_id), 'policy', 'name')
  local policy = job.policy or run.policy
  local queue = policy_in(policy).queue
  if not run.number or queue ~= policy_in(run.policy).queue or call('LLEN', queue) == 0
    or tonumber(call('HGET', key.claimed(), queue) or 0) > tonumber(run.number) then
    local number = call('HINCRBY', key.published(), queue, 1)
    write(name, { number = number, policy = policy ~= run.policy and policy or nil })
    tickets[#tickets + 1] = { profile, id, run.job_id, queue, number, job.name }
  end
  call('ZADD', key.pending(), now + LEASE, reference)
end
return { tickets = tickets, more = #references == args.limit, next_at = first_score(key.pending()) }
