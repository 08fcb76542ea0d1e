-- Creates or replaces a job, unless it has changed since the caller read it.
-- keys: job, jobs, named, file_jobs, profiles, due, boot_jobs, wakes, watchers, listeners, job_edits,
--       job_state_changes, removed_jobs, unchecked_chats, later_jobs; on a pause or an edit, those of its queued runs
-- args: profile, id, revision (0: a new job), fields, chat, due_at, on_boot, change (see shared/job_changes.lua)
-- returns: whether it was written, or {cycle: job ids} if its `after` would close one
-- uses: end_run, pause_count, job_changes, chain_index
local function set_membership(set, member, belongs)
  if belongs then
    call('SADD', set, member)
  else
    call('SREM', set, member)
  end
end

local profile, id, fields = args.profile, args.id, args.fields
local name, reference = key.job(profile, id), profile .. '/' .. id
local old = read(name, 'revision', 'name', 'state', 'pause', 'paused_at', 'next_run_at')
if tonumber(old.revision or 0) ~= args.revision then return false end
local old_policy, policy = policy_of(name), cjson.decode(fields.policy)
local is_relinked = policy.after and table.concat(policy.after, '/') ~= table.concat(old_policy.after or {}, '/')
local cycle = is_relinked and cycle_through(profile, id, policy.after)
if cycle then return { cycle = cycle } end
local before = version_of(profile, id)

-- Revisions come from one counter, so a job made again under its old id never repeats one.
fields.revision = call('INCR', key.order())
if old.state ~= 'scheduled' and fields.state == 'scheduled' then
  fields.scheduled_since, fields.failures = now, 0
end
keep_count(name, old, fields)
if old.name then call('SREM', key.named(profile, old.name), id) end
index_links(profile, id, old_policy.after, policy.after)
unindex_watcher(profile, id)
if old_policy.wake then call('SREM', key.wakes(profile, old_policy.talk), id) end
call('HDEL', name, 'next_run_at', 'warn_at', 'source', 'entry', 'paused_reason', 'pause')
write(name, fields)
-- This comes first, because keep_change alters `before`.
if before and before.job ~= fields.job then drop_standing_approvals(profile, id) end
keep_change(profile, id, before, args.change)
if not before then call('ZREM', key.removed_jobs(profile), id) end
-- If the clock was set back, these times lie in the future, and would hold up the job or its audit until then.
for field, moment in pairs(read(name, 'last_success_at', 'fired_at', 'scheduled_since', 'expected_since')) do
  if tonumber(moment) > now then call('HSET', name, field, now) end
end
if policy.wake then call('SADD', key.wakes(profile, policy.talk), id) end
if args.chat then call('SADD', key.unchecked_chats(profile), args.chat) end
if fields.state == 'scheduled' then index_watcher(profile, id) end
-- In a pause that is meant to end, a watcher keeps its baseline and collects events, so that it misses no change.
local ends_pause = old.pause and fields.state == 'scheduled'
local keeps_watch = policy.trigger and policy.trigger == old_policy.trigger and (fields.pause or ends_pause)
if fields.pause and policy.listens and not policy.silence then
  call('SADD', key.listeners(profile, policy.listens), id)
end
if keeps_watch then
  call('HDEL', name, 'trouble')
else
  local watcher_changed_state = policy.trigger and (fields.state ~= old.state or old.pause)
  if policy.trigger ~= old_policy.trigger or watcher_changed_state then forget_baseline(name) end
  if not fields.next_run_at then forget_change(name) end
end
call('SADD', key.named(profile, fields.name), id)
call('ZADD', key.jobs(profile), 'NX', fields.revision, id)
call('SADD', key.profiles(), profile)
set_membership(key.file_jobs(profile), id, fields.source)
set_membership(key.boot_jobs(), reference, args.on_boot)

if args.due_at then
  call('ZADD', key.due(), args.due_at, reference)
  if first_score(key.due()) == args.due_at then notify('beat') end
else
  call('ZREM', key.due(), reference)
end
if fields.state == 'paused' and old.state == 'scheduled' then
  local costs_run = true
  if fields.pause then -- it holds all jobs, or it ends at `due_at`
    local slot = tonumber(old.next_run_at)
    costs_run = not cjson.decode(fields.pause).paused_by_all and slot and args.due_at and slot < args.due_at
  end
  -- The end of a queued run tells the later jobs by itself.
  if costs_run and #queued_runs(profile, id) == 0 then skip_chain_for_pause(profile, id) end
  drop_scheduled_runs(profile, id)
end
if ends_pause and call('HEXISTS', name, 'change') == 1 then make_due(profile, id, now) end
-- Items that were found before a pause or an edit still get their run, unless the job watches for items no longer.
if policy.trigger ~= 'items' then
  forget_items(profile, id)
elseif fields.state == 'scheduled' and not fields.next_run_at and call('EXISTS', key.new_items(profile, id)) == 1 then
  make_due(profile, id, now)
end
-- The edit may have changed the job's active hours or its lock, so the runs that wait for them are offered again.
if has_active_hours(old_policy) or old_policy.lock then
  for _, run_id in ipairs(call('HKEYS', key.overlap_locks(profile, id))) do
    local awaited = call('HGET', key.run(profile, run_id), 'waiting_for')
    if awaited == 'hours' or awaited == 'lock' then make_ready_at(profile, run_id, now) end
  end
end
return true
