-- Notes when a watcher with `checked` was last checked, so that a restart neither repeats a check nor misses one.
-- keys: job
-- args: profile, id, epoch, at
local name = key.job(args.profile, args.id)
if call('HGET', name, 'epoch') == args.epoch then write(name, { checked_at = args.at }) end
