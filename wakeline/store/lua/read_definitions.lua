-- Reads one page of a profile's jobs for a snapshot, leaving out those that a job file owns.
-- keys: jobs, job, hook_tokens
-- args: profile, after (the position of the last job of the page before), limit
-- returns: {entries: the JSON of {job, state, fires, paused_reason, pause, extras} for each,
--           after: absent on the last page}
-- uses: paging
local page = page_after(key.jobs(args.profile), args.after, args.limit)
local entries = {}
for i = 1, #page, 2 do
  local id = page[i]
  local job = read(
    key.job(args.profile, id),
    'job', 'state', 'fires', 'paused_reason', 'pause', 'source', 'entry', 'applied_from', 'muted_until'
  )
  if job.job and not job.source then
    local token = call('HGET', key.hook_tokens(args.profile), id) or nil
    local extras = {
      entry = job.entry, applied_from = job.applied_from, muted_until = job.muted_until, hook_token = token,
    }
    local state = cjson.encode({
      state = job.state, fires = tonumber(job.fires), paused_reason = job.paused_reason, pause = job.pause,
      extras = next(extras) and extras,
    })
    -- The job's JSON is pasted in as it is, without decoding it.
    local after_opening_brace = string.sub(state, 2)
    entries[#entries + 1] = '{"job":' .. job.job .. ',' .. after_opening_brace
  end
end
return { entries = entries, after = next_position(page, args.limit) }
