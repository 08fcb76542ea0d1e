-- Notes that a run's items have been written to a file in the home, and frees the room that they took in Redis.
-- keys: run, run_items
-- args: profile, id, payload (a RunFile in JSON)
local name = key.run(args.profile, args.id)
if call('EXISTS', name) == 1 then write(name, { payload = args.payload }) end
call('DEL', key.run_items(args.profile, args.id))
