-- Gives up all runs and messages that were under way in a restored backup. They may have been completed after the
-- backup was made, and must not happen twice.
-- keys: every index, and the runs, messages and jobs that they name
-- returns: {runs, messages}: how many were given up
-- uses: end_run, message
local UNSURE = 'restored from a backup, and may have happened since'
local given_up = { runs = 0, messages = 0 }

for _, profile in ipairs(call('SMEMBERS', key.profiles())) do
  for _, id in ipairs(call('ZRANGE', key.runs(profile), 0, -1)) do
    local name = key.run(profile, id)
    local run = read(name, 'status', 'job_id', 'decided', 'asking')
    if run.status == 'queued' or run.status == 'running' then
      write(name, { status = 'cancelled', reason = UNSURE, finished_at = now })
      call('HDEL', name, 'waiting_for', 'wait_until')
      if run.asking then close_question(profile, id, { answer = 'withdrawn' }) end
      given_up.runs = given_up.runs + 1
    elseif not run.decided then
      append(name, 'deliveries', { target = 'all', status = 'suppressed', reason = 'restored' })
    end
    write(name, { decided = 1 })
    call('DEL', key.overlap_locks(profile, run.job_id), key.wait_queue(profile, run.job_id), key.log(profile, id))
  end
  for _, id in ipairs(call('ZRANGE', key.outbox(profile), 0, -1)) do
    declare_dead(profile, id, UNSURE)
    given_up.messages = given_up.messages + 1
  end
  for _, id in ipairs(call('ZRANGE', key.jobs(profile), 0, -1)) do
    local name = key.job(profile, id)
    -- This keeps an @reboot job from running for a boot that came before the restore.
    -- A job that has never been scheduled stays so, or a migrated one would count as activated.
    if call('HEXISTS', name, 'scheduled_since') == 1 then call('HSET', name, 'scheduled_since', now) end
    call('HDEL', name, 'expected_since', 'chance_at', 'paused_at', 'paused_slot')
    -- The job may have fired for these successes since the backup.
    for _, earlier_id in ipairs(policy_of(name).after or {}) do call('HDEL', name, 'link:' .. earlier_id) end
    if policy_of(name).trigger then
      forget_baseline(name)
      forget_change(name)
      forget_items(profile, id)
      if tonumber(call('HGET', name, 'next_run_at') or now) < now then call('HDEL', name, 'next_run_at') end
    end
  end
  -- The metrics start again from zero. When a counter falls, Prometheus assumes that it has restarted, and would count
  -- the whole restored value as new.
  call('DEL', key.reserved(profile), key.metrics(profile))
  call('DEL', key.turn_jobs(profile), key.findings(profile))
end
call('DEL', key.pending(), key.leases(), key.lost_attempts(), key.events(), key.chats(), key.services())
call('DEL', key.outages(), key.outdated(), key.audit(), key.uptime(), key.backups())
-- The backup may have been restored into another home, so what the store knows about homes is dropped.
call('DEL', key.bundling(), key.beat_homes())
for _, pattern in ipairs({ key.lock_holders('*', '*'), key.lock_line('*', '*') }) do
  for _, name in ipairs(call('KEYS', pattern)) do call('DEL', name) end
end
-- Without its cursors, a receiver starts at the present, and answers no old message again.
for _, name in ipairs(call('KEYS', key.bot('*'))) do call('DEL', name) end
return given_up
