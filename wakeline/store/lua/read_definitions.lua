-- One page of a profile's jobs in JSON, as {job, state, fires, paused_reason}, leaving out those that a job file owns.
-- keys: jobs, job
-- args: profile, after (the place of the page before's last job), limit
-- returns: {entries, after: absent on the last page}
local page = call('ZRANGE', key.jobs(args.profile), '(' .. args.after, '+inf', 'BYSCORE', 'LIMIT', 0, args.limit, 'WITHSCORES')
local entries = {}
for i = 1, #page, 2 do
  local job = read(key.job(args.profile, page[i]), 'job', 'state', 'fires', 'paused_reason', 'source')
  if job.job and not job.source then
    local state = cjson.encode({ state = job.state, fires = tonumber(job.fires), paused_reason = job.paused_reason })
    entries[#entries + 1] = '{"job":' .. job.job .. ',' .. string.sub(state, 2)
  end
end
return { entries = entries, after = #page == 2 * args.limit and page[#page] or nil }
