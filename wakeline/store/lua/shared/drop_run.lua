-- Removes a run for retention, unless it is still needed. Returns whether it was removed.
-- uses: run_history

local function drop_run(profile, id)
  local run = read(key.run(profile, id), 'job_id', 'decided', 'bytes', 'attempt', 'is_try')
  -- The bridge has yet to write its record and decide whether to send it.
  if not run.decided then return false end
  -- A lost attempt that still holds an overlap lock may be running, and its result may yet come.
  for attempt = 1, tonumber(run.attempt or 0) do
    if call('HEXISTS', key.overlap_locks(profile, run.job_id), id .. '#' .. attempt) == 1 then return false end
  end
  -- A job's last run stays as long as the job, so that a yearly job still shows how it went.
  if call('HGET', key.job(profile, run.job_id), 'last_run_id') == id then return false end
  if run.bytes then call('DECRBY', key.output_bytes(profile), run.bytes) end
  call('DEL', key.run(profile, id), key.log(profile, id), key.journal(profile, id), key.run_items(profile, id))
  call('ZREM', key.runs(profile), id)
  call('ZREM', key.failed_runs(profile), id)
  call('ZREM', key.ledger(profile), id)
  call('ZREM', key.job_runs(profile, history_of(run)), id)
  return true
end
