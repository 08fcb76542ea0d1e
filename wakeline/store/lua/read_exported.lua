-- One page of a profile's jobs as entries of a job file, leaving out those that a job file owns.
-- keys: jobs, job
-- args: profile, after (the place of the page before's last job), limit
-- returns: {entries, after: absent on the last page}
local page = call('ZRANGE', key.jobs(args.profile), '(' .. args.after, '+inf', 'BYSCORE', 'LIMIT', 0, args.limit, 'WITHSCORES')
local entries = {}
for i = 1, #page, 2 do
  local job = read(key.job(args.profile, page[i]), 'job', 'state', 'fires', 'source')
  if job.job and not job.source then
    entries[#entries + 1] = string.sub(job.job, 1, -2)
      .. ',"enabled":' .. tostring(job.state ~= 'paused') .. ',"fires":' .. (job.fires or 0) .. '}'
  end
end
return { entries = entries, after = #page == 2 * args.limit and page[#page] or nil }
