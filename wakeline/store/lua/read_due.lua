-- keys: due, job, pending
-- args: limit, offset, at (default: now)
-- returns: {now, jobs: [profile/job, fields], wake_at, crowd_at}
local CROWD = 20
local jobs = {}
local references = call('ZRANGE', key.due(), '-inf', args.at or now, 'BYSCORE', 'LIMIT', args.offset, args.limit)
for i, reference in ipairs(references) do
  local fields = read(key.job(split(reference)), 'job', 'state', 'created_at', 'next_run_at', 'revision', 'source',
    'warn_at', 'fired_at', 'streak', 'spent_until')
  jobs[i] = { reference, fields }
end
local first = first_score(key.due())
local crowded = first and call('ZCOUNT', key.due(), first, first) >= CROWD
return { now = now, jobs = jobs, wake_at = earlier(first, first_score(key.pending())), crowd_at = crowded and first or nil }
