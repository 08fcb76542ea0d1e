-- Stores what the beat notes about its backups. It is a script, so that it also works while Redis is full.
-- keys: backups
-- args: state (in JSON; nil when backups are turned off)
if args.state then
  call('SET', key.backups(), args.state)
else
  call('DEL', key.backups())
end
