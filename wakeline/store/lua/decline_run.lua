-- Puts a run back when the worker that has claimed it cannot read its job: running -> queued.
-- keys: run, leases, log, pending
-- args: profile, run_id, token, reason
-- uses: put_back, overlap
local profile, id = args.profile, args.run_id
local run = read(key.run(profile, id), 'status', 'token', 'ready_at', 'created_at')
if run.status ~= 'running' or run.token ~= args.token then return end
put_back(profile, id, { waiting_for = 'worker', reason = args.reason })
publish_at(profile, id, next_offer(run.ready_at or run.created_at, 1000))
