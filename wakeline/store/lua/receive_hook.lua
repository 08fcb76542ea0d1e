-- Turns a request to a hook into a run. It is never skipped for overlap. If its job is paused, it is recorded as
-- skipped, with its body.
-- keys: hook_jobs, hook_deliveries, hook_delivery_order, job, run and its indexes, overlap_locks, wait_queue, pending
-- args: profile, token, id, delivery (a digest of its id), max_unfinished, request, payload, summary
-- returns: {status, run}. The status is queued, skipped, repeated, full, ended or unknown.
-- uses: new_run, hook_token
local MAX_DELIVERIES = 10000
local profile, id = args.profile, args.id
local job_id = job_of_token(profile, args.token)
if not job_id then return { status = 'unknown' } end
local name, deliveries = key.job(profile, job_id), key.hook_deliveries(profile, job_id)
local job = read(name, 'job', 'policy', 'state')
if not job.job then return { status = 'unknown' } end
job.id = job_id

local earlier_run = args.delivery and call('HGET', deliveries, args.delivery)
if earlier_run then return { status = 'repeated', run = earlier_run } end
if job.state == 'completed' then return { status = 'ended' } end
local unfinished = call('HLEN', key.overlap_locks(profile, job_id)) + call('LLEN', key.wait_queue(profile, job_id))
if unfinished >= args.max_unfinished then return { status = 'full' } end

local status = 'queued'
if job.state == 'paused' then
  status = 'skipped'
  add_skip(profile, job, id, { trigger = 'hook', scheduled_at = now, reason = 'off' })
else
  fire_slot(profile, job, id, now, 'hook', true)
  call('HSET', name, 'revision', call('INCR', key.order()))
end
write(key.run(profile, id), { request = args.request, payload = args.payload, change = args.summary, item_count = 1 })

if args.delivery then
  local order = key.hook_delivery_order(profile, job_id)
  call('HSET', deliveries, args.delivery, id)
  if call('RPUSH', order, args.delivery) > MAX_DELIVERIES then call('HDEL', deliveries, call('LPOP', order)) end
end
return { status = status, run = id }
