-- Removes a job and cancels its queued runs. A running attempt goes on, and the history stays.
-- keys: job and its indexes; job_edits, removed_jobs; run, overlap_locks, wait_queue, pending, lost_attempts, events
-- args: profile, id, change (see shared/job_changes.lua)
-- returns: whether there was such a job
-- uses: lost_attempt, job_changes, chain_index
local profile, id = args.profile, args.id
local name = call('HGET', key.job(profile, id), 'name')
-- A damaged job may have nothing left but its entry in the index.
if not name and not call('ZSCORE', key.jobs(profile), id) then return false end

local policy = policy_of(key.job(profile, id))
if policy.wake then call('SREM', key.wakes(profile, policy.talk), id) end
unindex_watcher(profile, id)
index_links(profile, id, policy.after, nil)
local before = version_of(profile, id) or {}
args.change.removed = read(key.job(profile, id), 'name', 'created_at', 'fires', 'entry', 'passed_until', 'spent_until')
call('DEL', key.job(profile, id), key.new_items(profile, id))
keep_change(profile, id, before, args.change)
drop_standing_approvals(profile, id)
call('ZADD', key.removed_jobs(profile), now, id)
if name then call('SREM', key.named(profile, name), id) end
call('ZREM', key.jobs(profile), id)
call('SREM', key.file_jobs(profile), id)
call('SREM', key.boot_jobs(), profile .. '/' .. id)
call('ZREM', key.due(), profile .. '/' .. id)

for _, run_id in ipairs(queued_runs(profile, id)) do
  end_run(profile, run_id, read_run(profile, run_id), { status = 'cancelled', reason = 'its job was removed' })
end
-- Otherwise a new job with this id would be held up by the lost attempts of the old one.
free_lost_attempts(function(_, _, owner, job) return owner == profile and job == id end)
return true
