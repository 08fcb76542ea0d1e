-- Adds an extra run. The job's schedule and its count of runs stay as they are.
-- keys: job, run and its indexes, overlap_locks, wait_queue, pending
-- args: profile, job, id
-- returns: started, waiting, full or gone
-- uses: new_run
local MAX_WAITING = 200
local profile = args.profile
local job = read(key.job(profile, args.job), 'job', 'policy')
if not job.job then return 'gone' end
if call('EXISTS', key.run(profile, args.id)) == 1 then return 'started' end
if call('LLEN', key.wait_queue(profile, args.job)) >= MAX_WAITING then return 'full' end
job.id = args.job
add_run(profile, job, args.id, { status = 'queued', trigger = 'manual', scheduled_at = now })
if lock_or_wait(profile, job.id, cjson.decode(job.policy).overlap, args.id) then return 'started' end
return 'waiting'
