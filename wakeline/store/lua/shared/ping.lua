-- Ends the runs that `/start` has opened. No worker holds such a run, so it has a deadline in place of a lease.
-- uses: end_run, listening

local function end_ping(profile, id, result)
  local run = read_run(profile, id)
  call('ZREM', key.started_pings(), profile .. '/' .. id)
  local open = 'ping:' .. (call('HGET', key.run(profile, id), 'ping_id') or '')
  if run.job_id and call('HGET', key.job(profile, run.job_id), open) == id then
    call('HDEL', key.job(profile, run.job_id), open)
  end
  if run.status ~= 'running' then return end
  local sent_with_start = call('HGET', key.run(profile, id), 'stdout') or ''
  local lacks_newline = sent_with_start ~= '' and string.sub(sent_with_start, -1) ~= '\n'
  if lacks_newline and (result.stdout or '') ~= '' then sent_with_start = sent_with_start .. '\n' end
  result.stdout = sent_with_start .. (result.stdout or '')
  end_run(profile, id, run, result)
end

local function time_out_pings()
  for _, reference in ipairs(due_members(key.started_pings(), 500)) do
    local profile, id = split(reference)
    local run = read(key.run(profile, id), 'job_id', 'started_at')
    local result = { status = 'timed_out', reason = 'started, and did not report its end within its timeout' }
    if not run.job_id or call('HGET', key.job(profile, run.job_id), 'state') ~= 'scheduled' then
      result = { status = 'cancelled', reason = 'its job was paused or removed before it reported its end' }
    elseif was_deaf_since(tonumber(run.started_at)) then
      result = { status = 'cancelled', reason = 'its end may have been reported while Wakeline was down' }
    end
    end_ping(profile, id, result)
  end
end
