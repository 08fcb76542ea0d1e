-- Stores a watcher's new baseline together with what changed. So a change is reported once, whoever checks next.
-- keys: job, watchers, watch_lease, due, new_items
-- args: worker, profile, id, epoch, was (the baseline that the check started from), baseline,
--       change: {lines, more, items}
-- returns: whether the baseline now is the given one, or 'full' if too many items wait already
-- uses: change, items
local profile, id = args.profile, args.id
local name, queue = key.job(profile, id), call('HGET', key.watchers(), profile .. '/' .. id)
local job = read(name, 'epoch', 'baseline')
if not queue or job.epoch ~= args.epoch or call('HGET', key.watch_lease(queue), 'worker') ~= args.worker then
  return false
end
if job.baseline ~= args.was then return job.baseline == args.baseline end
local change = args.change
if change and #change.items > 0 then
  if not has_room_for_items(profile, id) then return 'full' end
  add_items(profile, id, change.items)
elseif change then
  add_change(profile, id, change.lines, change.more, 0)
end
call('HSET', name, 'baseline', args.baseline)
return true
