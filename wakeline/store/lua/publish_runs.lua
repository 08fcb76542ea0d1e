-- Puts a ticket on Celery's queue for each run that is ready, and gives it the next number of that queue. A run that
-- is still queued after the length of a lease is looked at again. It is published a second time only if its message
-- must have been lost, because its queue is empty or a later number has been claimed.
-- keys: pending, run, job, published, claimed, and Celery's lists
-- args: limit, task (the name of Celery's task)

-- A message of Celery's protocol 2, as kombu stores it in Redis. `ticket` has the fields of `Ticket` in queues.py.
local function celery_message(ticket, job_name)
  return cjson.encode({
    body = '[[],' .. cjson.encode(ticket) .. ',{}]',
    ['content-type'] = 'application/json',
    ['content-encoding'] = 'utf-8',
    headers = {
      task = args.task,
      id = ticket.run_id,
      -- These three are what Flower shows.
      shadow = ticket.profile .. '/' .. (job_name or ticket.job_id),
      argsrepr = '()',
      kwargsrepr = 'run ' .. ticket.run_id,
    },
    properties = {
      -- A worker counts the messages that it holds by this tag, so two copies of a ticket must differ in it.
      delivery_tag = ticket.run_id .. '-' .. ticket.number,
      delivery_info = { exchange = '', routing_key = ticket.queue },
    },
  })
end

-- The messages by queue. They are pushed last, so that each run of this call finds its queue as it was before.
local messages = {}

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
  local ticket = { profile = profile, run_id = id, job_id = run.job_id, queue = queue, number = number }
  messages[queue] = messages[queue] or {}
  table.insert(messages[queue], celery_message(ticket, job.name))
end

for _, reference in ipairs(due_members(key.pending(), args.limit)) do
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
for queue, list in pairs(messages) do call('LPUSH', queue, unpack(list)) end
