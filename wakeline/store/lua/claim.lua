-- queued -> running, for one worker. The attempt runs the job as it is defined now.
-- keys: run, job, pending, leases, claimed, drained; talk, for a wake or a chat's turn
-- args: profile, run_id, queue, number, worker, token, gate: {idle_gap, quota, day}
-- returns: the run's fields, or false
-- uses: turn
local profile, id = args.profile, args.run_id
local name, reference = key.run(profile, id), profile .. '/' .. id
local run = read(name, 'status', 'job_id', 'policy', 'number', 'token', 'scheduled_at')

if run.status == 'running' and run.token == args.token then
  call('ZADD', key.leases(), now + LEASE, reference)
  return as_table(call('HGETALL', name))
end
-- A run has no number while it waits in line or for a retry, so a stray copy cannot start it early.
if run.status ~= 'queued' or not run.number then return false end
local queue = policy_in(run.policy).queue
if queue ~= args.queue then return false end
-- A drained worker takes a second to stop reading its queues. The pause keeps it from spinning meanwhile.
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
if policy.talk and not take_turn(profile, id, policy, args.gate) then return false end
fields.status, fields.worker, fields.token, fields.started_at = 'running', args.worker, args.token, now
write(name, fields)
if call('HINCRBY', name, 'attempt', 1) == 1 then observe(profile, 'lateness', policy, now - run.scheduled_at) end
call('HDEL', name, 'reason', 'exit_code', 'stdout', 'stderr', 'output', 'notes', 'tool_calls', 'response', 'ended', 'number')
call('ZREM', key.pending(), reference)
call('ZADD', key.leases(), now + LEASE, reference)
return as_table(call('HGETALL', name))
