-- Extends the leases of a worker's attempts, adds their live output, and tells the worker which ones to stop.
-- An attempt that was taken for lost is not stopped, because its late result is still wanted.
-- keys: run, leases, log, uptime
-- args: leases: [{profile, run_id, attempt, chunks}]
-- returns: for each lease 'held', 'cancelled' or 'replaced' (a later attempt has started)
-- uses: uptime, log
note_uptime()
local answers = {}
for i, lease in ipairs(args.leases) do
  local profile, id = lease.profile, lease.run_id
  local run = read(key.run(profile, id), 'status', 'attempt', 'cancel')
  local is_latest_attempt = tonumber(run.attempt) == lease.attempt
  if run.cancel then
    answers[i] = 'cancelled'
  elseif is_latest_attempt then
    answers[i] = 'held'
  else
    answers[i] = 'replaced'
  end
  if run.status == 'running' and is_latest_attempt then
    call('ZADD', key.leases(), now + LEASE, profile .. '/' .. id)
    add_chunks(profile, id, lease.attempt, lease.chunks)
  end
end
return answers
