-- Lists a log among a run's files, or brings its entry up to date. A lost or replaced attempt may do so too.
-- keys: run
-- args: profile, run_id, log (a `RunLog`)
local name = key.run(args.profile, args.run_id)
local run = read(name, 'status', 'logs')
if not run.status then return false end
local logs = cjson.decode(run.logs or '[]')
local position = #logs + 1
for i, log in ipairs(logs) do
  if log.key == args.log.key then position = i end
end
logs[position] = args.log
call('HSET', name, 'logs', cjson.encode(logs))
return true
