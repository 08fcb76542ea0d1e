-- Notes why a watcher's checks fail and since when, or that they work again.
-- keys: job
-- args: profile, id, epoch, trouble
local name = key.job(args.profile, args.id)
if call('HGET', name, 'epoch') ~= args.epoch then return end
if not args.trouble then
  call('HDEL', name, 'trouble', 'trouble_since')
  return
end
-- A pause or an edit clears `trouble` alone, so new trouble overwrites any time that was left behind.
local is_new = call('HSET', name, 'trouble', args.trouble) == 1
if is_new or call('HEXISTS', name, 'trouble_since') == 0 then
  write(name, { trouble_since = now })
end
