-- Adds an extra run, or a try. The job's schedule and its count of runs stay as they are.
-- keys: job, run and its indexes, overlap_locks, wait_queue, pending
-- args: profile, job, id, as_try: {prompt, change, month_runs}, retry: {run, change, item_count, payload},
--       params and inputs (in JSON)
-- returns: started, waiting, full or gone
-- uses: new_run
local MAX_WAITING = 200
local profile = args.profile
local job = read(key.job(profile, args.job), 'job', 'policy')
if not job.job then return 'gone' end
if call('EXISTS', key.run(profile, args.id)) == 1 then return 'started' end
if call('LLEN', key.wait_queue(profile, args.job)) >= MAX_WAITING then return 'full' end
job.id = args.job
local fields = { status = 'queued', trigger = 'manual', scheduled_at = now, params = args.params, inputs = args.inputs }
if args.as_try then
  fields.is_try, fields.try_prompt = 1, args.as_try.prompt
  fields.change, fields.month_runs = args.as_try.change, args.as_try.month_runs
end
if args.retry then
  local retry = args.retry
  fields.retry_of, fields.change = retry.run, retry.change
  fields.item_count, fields.payload = retry.item_count, retry.payload
  local failed = key.run(profile, retry.run)
  fields.request = call('HGET', failed, 'request') or nil
  if call('EXISTS', failed) == 1 then write(failed, { retried_by = args.id }) end
end
add_run(profile, job, args.id, fields)
if lock_or_wait(profile, job.id, cjson.decode(job.policy).overlap, args.id) then return 'started' end
return 'waiting'
