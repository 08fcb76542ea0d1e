-- Adds steps to a run's journal, if this worker may still act for the run. A worker calls it before each tool call and
-- command, also with no steps, and stops if it is refused.
-- keys: run, journal
-- args: profile, run_id, token, position (how many steps the journal has so far), steps (each in JSON),
--       acts (a tool call or a command follows), is_full (the journal has reached its limit)
-- returns: whether it was accepted
local name, journal = key.run(args.profile, args.run_id), key.journal(args.profile, args.run_id)
local run = read(name, 'status', 'journal_writer', 'attempt', 'cancel')
if not run.status or run.journal_writer ~= args.token then return false end
-- An attempt that was taken for lost goes on if no other is to follow, because its late result is still wanted.
-- If another is queued, it may only note what it has done already.
local may_act = (run.status == 'running' or run.status == 'lost') and not run.cancel
if args.acts and not may_act then return false end

-- If the journal is longer, the worker has lost the answer to this call, and repeats it.
if call('LLEN', journal) == args.position then
  for _, step in ipairs(args.steps) do
    local stamped = string.format('{"at":%d,"attempt":%d,', now, run.attempt) .. string.sub(step, 2)
    call('RPUSH', journal, stamped)
    call('HINCRBY', name, 'journal_bytes', #stamped)
  end
end
if args.is_full then call('HSET', name, 'journal_is_full', 1) end
if args.acts or args.is_full then
  call('HDEL', name, 'between_steps')
else
  call('HSET', name, 'between_steps', 1)
end
return true
