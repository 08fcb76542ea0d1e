-- Creates or replaces a job, unless it has changed since the caller read it.
-- keys: job, jobs, named, file_jobs, profiles, due, boot_jobs, wakes, watchers, listeners; on a pause, those of its queued runs
-- args: profile, id, revision (0: a new job), fields, due_at, on_boot
-- returns: whether it was written
-- uses: end_run
local profile, id, fields = args.profile, args.id, args.fields
local name, reference = key.job(profile, id), profile .. '/' .. id
local old = read(name, 'revision', 'name', 'state')
if tonumber(old.revision or 0) ~= args.revision then return false end

-- Revisions come from one counter, so a job made again under its old id never repeats one.
fields.revision = call('INCR', key.order())
if old.state ~= 'scheduled' and fields.state == 'scheduled' then
  fields.scheduled_since, fields.failures = now, 0
end
if old.name then call('SREM', key.named(profile, old.name), id) end
local was, is = policy_of(name), cjson.decode(fields.policy)
unwatch(profile, id)
if was.wake then call('SREM', key.wakes(profile, was.talk), id) end
call('HDEL', name, 'next_run_at', 'warn_at', 'source', 'entry', 'paused_reason')
write(name, fields)
-- After the clock has been set back, these would hold the job or its audit up until their time came again.
for field, moment in pairs(read(name, 'last_success_at', 'fired_at', 'scheduled_since')) do
  if tonumber(moment) > now then call('HSET', name, field, now) end
end
if is.wake then call('SADD', key.wakes(profile, is.talk), id) end
if fields.state == 'scheduled' then watch(profile, id) end
if is.trigger ~= was.trigger or (is.trigger and fields.state ~= old.state) then forget_baseline(name) end
if not fields.next_run_at then forget_change(name) end
call('SADD', key.named(profile, fields.name), id)
call('ZADD', key.jobs(profile), 'NX', fields.revision, id)
call('SADD', key.profiles(), profile)
call(fields.source and 'SADD' or 'SREM', key.file_jobs(profile), id)
call(args.on_boot and 'SADD' or 'SREM', key.boot_jobs(), reference)

if args.due_at then
  call('ZADD', key.due(), args.due_at, reference)
  if first_score(key.due()) == args.due_at then notify('beat') end
else
  call('ZREM', key.due(), reference)
end
if fields.state == 'paused' and old.state == 'scheduled' then drop_scheduled_runs(profile, id) end
return true
