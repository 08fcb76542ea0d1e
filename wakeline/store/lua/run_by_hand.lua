-- Adds an extra run, or a try. The job's schedule and its count of runs stay as they are.
-- keys: job, run and its indexes, overlap_locks, wait_queue, pending
-- args: profile, job, id, as_try: {prompt, change, month_runs},
--       rerun: {of, after (its `rerun_by` as the caller read it), payload}
-- returns: started, waiting, full, gone, or taken (another caller has just run that payload again)
-- uses: new_run
local MAX_WAITING = 200
local profile = args.profile
local job = read(key.job(profile, args.job), 'job', 'policy')
if not job.job then return 'gone' end
if call('EXISTS', key.run(profile, args.id)) == 1 then return 'started' end
if call('LLEN', key.wait_queue(profile, args.job)) >= MAX_WAITING then return 'full' end
job.id = args.job
local fields = { status = 'queued', trigger = 'manual', scheduled_at = now }
if args.as_try then
  fields.is_try, fields.try_prompt = 1, args.as_try.prompt
  fields.change, fields.month_runs = args.as_try.change, args.as_try.month_runs
end
if args.rerun then
  local earlier_run = key.run(profile, args.rerun.of)
  local given = read(earlier_run, 'status', 'change', 'item_count', 'rerun_by')
  if given.rerun_by ~= args.rerun.after then return 'taken' end
  if given.status then write(earlier_run, { rerun_by = args.id }) end
  fields.change, fields.item_count = given.change, given.item_count
  fields.rerun_of, fields.payload = args.rerun.of, args.rerun.payload
end
add_run(profile, job, args.id, fields)
if lock_or_wait(profile, job.id, cjson.decode(job.policy).overlap, args.id) then return 'started' end
return 'waiting'
