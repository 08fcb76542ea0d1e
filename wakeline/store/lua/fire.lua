-- Applies the beat's plans: writes the runs and skips of due slots, and moves each job on to its next slot.
-- A plan is ignored if its job's revision has changed, because another beat or an edit came first.
-- keys: job, due, run and its indexes, overlap_locks, wait_queue, pending, events
-- args: skip_reason, firings: [{profile, id, revision, slots: [{run, at}], missed: {run, first, last, count, reason},
--       next_run_at, due_at, ends, notice, warns, cancels; for a watcher: streak, change}]
-- returns: how many firings applied
-- uses: new_run, end_run

-- Skips the job's runs that are waiting for an outage to end or for its active hours, because the job's next slot has
-- come. A run that has already done some work is kept.
local function overtake_waiting_runs(profile, job)
  for _, id in ipairs(call('HKEYS', key.overlap_locks(profile, job))) do
    local wait = read(key.run(profile, id), 'status', 'attempt', 'outage_since', 'journal_bytes', 'waiting_for')
    local waits = wait.outage_since or wait.waiting_for == 'hours'
    if wait.status == 'queued' and waits and (wait.attempt or '0') == '0' and not wait.journal_bytes then
      end_run(profile, id, read_run(profile, id), { status = 'skipped', reason = 'missed' })
    end
  end
end

-- Stores the job's next slot, and when the beat must look at it again.
local function move_on(firing)
  local name, reference = key.job(firing.profile, firing.id), firing.profile .. '/' .. firing.id
  if firing.next_run_at then
    call('HSET', name, 'next_run_at', firing.next_run_at)
  else
    call('HDEL', name, 'next_run_at')
  end
  if firing.due_at then
    call('ZADD', key.due(), firing.due_at, reference)
  else
    call('ZREM', key.due(), reference)
  end
end

local function fire(firing, job)
  local profile, name, missed = firing.profile, key.job(firing.profile, firing.id), firing.missed
  local watcher_fires = firing.streak and #firing.slots > 0
  -- A watcher is never skipped for overlap. It stays due, and collects changes until its earlier run has ended.
  if watcher_fires and overlaps(profile, job.id, policy_in(job.policy)) then
    return call('ZADD', key.due(), now + 500, profile .. '/' .. job.id)
  end
  call('HSET', name, 'revision', call('INCR', key.order()))
  local trigger = 'schedule'
  if watcher_fires then
    trigger = 'watcher'
    write(name, { streak = firing.streak, fired_at = now, change = firing.change })
  end
  if firing.warns then call('HDEL', name, 'warn_at') end
  if missed then
    add_skip(profile, job, missed.run, {
      trigger = 'schedule', reason = missed.reason or args.skip_reason,
      scheduled_at = missed.first, last_slot_at = missed.last, slots = missed.count,
    })
  end
  local policy = policy_in(job.policy)
  if (job.outage or has_active_hours(policy)) and #firing.slots > 0 and not watcher_fires and not policy.most_late then
    overtake_waiting_runs(profile, job.id)
  end
  -- The late runs of `catch_up: all` queue up behind one another. If the first is skipped for overlap, so are the
  -- others, which keeps the wait queue short.
  local catching_up = false
  for position, slot in ipairs(firing.slots) do
    local reached_limit = fire_slot(profile, job, slot.run, slot.at, trigger, catching_up)
    if reached_limit then
      if firing.next_run_at then call('HSET', key.run(profile, slot.run), 'following', firing.next_run_at) end
      return
    end
    catching_up = position < #firing.slots and call('HGET', key.run(profile, slot.run), 'status') == 'queued'
  end

  if firing.notice then announce(profile, firing.notice) end
  if firing.cancels then drop_scheduled_runs(profile, job.id) end
  if firing.ends then return stop_job(profile, job.id, 'completed') end
  move_on(firing)
end

local applied = 0
for _, firing in ipairs(args.firings) do
  local job = read(key.job(firing.profile, firing.id), 'revision', 'job', 'policy', 'outage')
  if tonumber(job.revision) == firing.revision then
    job.id = firing.id
    fire(firing, job)
    applied = applied + 1
  end
end
return applied
