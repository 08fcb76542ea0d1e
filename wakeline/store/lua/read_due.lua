-- Reads the jobs that are due, for the beat to plan, and tells it when to look again.
-- keys: due, job, pending, questions
-- args: limit, offset, at (default: now)
-- returns: {now, jobs: [profile/job, fields], wake_at, crowd_at, questions}, as DueJobs in jobs.py describes them

-- When this many jobs share a slot, the beat plans them ahead of time.
local CROWD = 20
local jobs = {}
local references = call('ZRANGE', key.due(), '-inf', args.at or now, 'BYSCORE', 'LIMIT', args.offset, args.limit)
for i, reference in ipairs(references) do
  local fields = read(key.job(split(reference)), 'job', 'state', 'created_at', 'next_run_at', 'revision', 'source',
    'warn_at', 'fired_at', 'streak', 'spent_until', 'scheduled_since')
  jobs[i] = { reference, fields }
end
local first = first_score(key.due())
local crowd_at
if first and call('ZCOUNT', key.due(), first, first) >= CROWD then crowd_at = first end
local wake_at = earlier(earlier(first, first_score(key.pending())), first_score(key.questions()))
local questions = due_members(key.questions(), args.limit)
return { now = now, jobs = jobs, wake_at = wake_at, crowd_at = crowd_at, questions = questions }
