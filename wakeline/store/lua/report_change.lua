-- Stores a watcher's new baseline together with what changed. So a change is reported once, whoever checks next.
-- keys: job, watchers, watch_lease, due
-- args: worker, profile, id, epoch, was (the baseline that the check started from), baseline, change: {lines, more}
-- returns: whether the baseline now is the given one
-- uses: change
local profile, id = args.profile, args.id
local name, queue = key.job(profile, id), call('HGET', key.watchers(), profile .. '/' .. id)
local job = read(name, 'epoch', 'baseline')
if not queue or job.epoch ~= args.epoch or call('HGET', key.watch_lease(queue), 'worker') ~= args.worker then
  return false
end
if job.baseline ~= args.was then return job.baseline == args.baseline end
call('HSET', name, 'baseline', args.baseline)
if args.change then add_change(profile, id, args.change.lines, args.change.more, 0) end
return true
