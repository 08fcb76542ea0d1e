-- Gives a run to one worker: queued -> running. The attempt runs the job as it is defined now.
-- keys: run, job, pending, leases, claimed, drained; conversation, for a wake or a chat's turn; lock_holders, lock_line
-- args: profile, run_id, queue, number, worker, token, gate: {idle_gap, quota, day},
--       capabilities (the worker's, with a space on either side of each),
--       crowded (the job already has a run on this worker, whose last free threads are kept for other jobs),
--       hours: {start, reason} (from when the job's active hours let it run),
--       locks (the setting: how many runs may hold each lock)
-- returns: the run's fields, or false. Redis knows no time zones, so for a job with active hours it first returns
--          {hours_of: the job, now}, and the worker calls again with `hours`.
-- uses: overlap, job_state, metrics, take_named_lock
-- loads: take_turn from turn
local profile, id = args.profile, args.run_id
local name, reference = key.run(profile, id), profile .. '/' .. id
local run = read(name, 'status', 'job_id', 'policy', 'number', 'token', 'scheduled_at', 'created_at', 'ready_at',
  'put_back_by', 'trigger', 'is_try')

-- Leaves the run to another worker, or to this one later.
local function decline(waiting_for, reason, shortest_pause)
  write(name, { waiting_for = waiting_for, reason = reason })
  publish_at(profile, id, next_offer(run.ready_at or run.created_at, shortest_pause))
  return false
end

-- The worker has lost the answer to its claim, and repeats it.
if run.status == 'running' and run.token == args.token then
  call('ZADD', key.leases(), now + LEASE, reference)
  return as_table(call('HGETALL', name))
end
-- A run has no number while it is in the wait queue or waits for a retry, so a stray message cannot start it early.
if run.status ~= 'queued' or not run.number then return false end
local queue = policy_in(run.policy).broker_queue
if queue ~= args.queue then return false end
-- A drained worker takes a second to stop reading its queues. Without the pause it would get this run again at once.
for _, worker in ipairs(call('HVALS', key.drained())) do
  if worker == args.worker then
    publish_at(profile, id, now + 250)
    return false
  end
end

if args.number > tonumber(call('HGET', key.claimed(), queue) or 0) then
  call('HSET', key.claimed(), queue, args.number)
end
local fields = read(key.job(profile, run.job_id), 'job', 'policy')
local policy = policy_in(fields.policy or run.policy)
for _, need in ipairs(policy.needs or {}) do
  if not string.find(args.capabilities, ' ' .. need .. ' ', 1, true) then
    return decline('worker', 'worker ' .. args.worker .. ' is too old for `' .. need .. '`', 1000)
  end
end
if has_active_hours(policy) and fields.job and run.trigger ~= 'manual' then
  if not args.hours then return { hours_of = fields.job, now = now } end
  if args.hours.start > now then
    write(name, { waiting_for = 'hours', reason = args.hours.reason })
    call('HDEL', name, 'wait_until')
    make_ready_at(profile, id, args.hours.start)
    return false
  end
end
if args.crowded and policy.overlap == 'allow' then
  return decline('slot', 'the last free slots are kept for other jobs', 100)
end
if policy.lock then
  local size = args.locks and args.locks[policy.lock] or 1
  if not take_named_lock(profile, id, fields.policy or run.policy, size) then return false end
end
if policy.talk and not load_take_turn()(profile, id, policy, args.gate) then
  if policy.lock then leave_named_lock(profile, id, policy.lock) end
  return false
end

fields.status, fields.worker, fields.token, fields.started_at = 'running', args.worker, args.token, now
if policy.asks_model then fields.journal_writer, fields.between_steps = args.token, 1 end
write(name, fields)
if call('HINCRBY', name, 'attempt', 1) == 1 and not run.put_back_by and not run.is_try then
  observe(profile, 'lateness', policy, now - run.scheduled_at)
end
call('HDEL', name, 'reason', 'exit_code', 'stdout', 'stderr', 'output', 'notes', 'tool_calls', 'response', 'ended',
  'number', 'waiting_for', 'wait_until')
call('ZREM', key.pending(), reference)
call('ZADD', key.leases(), now + LEASE, reference)
return as_table(call('HGETALL', name))
