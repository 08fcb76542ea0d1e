-- Adds one model request to the day's spend, and frees what was reserved for it.
-- keys: spend, reserved, run, metrics, outages
-- args: profile, run_id, attempt, account, day, tokens, input (those of them that were sent), cost,
--       request (its number in the run), usage, outage (the name of the outage that this answer ends)
-- uses: spend, metrics
local name, mark = key.run(args.profile, args.run_id), args.attempt .. '/' .. args.request
local run = read(name, 'charged', 'attempt')
if run.charged == mark then return end
call('HDEL', key.outages(), args.outage, 'told:' .. args.outage)
for _, prefix in pairs(prefixes) do
  call('HINCRBY', day, prefix .. 'tokens', args.tokens)
  call('HINCRBY', day, prefix .. 'cost', args.cost)
end
call('EXPIRE', day, KEEP_DAY)

-- A job may name any model, so only the first few get series of their own.
local MAX_MODELS = 50
local model = string.sub(string.gsub(cjson.decode(args.usage).model, '[^%w._:/@-]', '_'), 1, 100)
if call('HEXISTS', key.metrics(args.profile), 'requests|' .. model) == 0
  and call('HINCRBY', key.metrics(args.profile), 'models', 1) > MAX_MODELS then
  model = 'other'
end
count_metric(args.profile, 1, 'requests', model)
count_metric(args.profile, args.input, 'tokens', model, 'input')
count_metric(args.profile, args.tokens - args.input, 'tokens', model, 'output')
count_metric(args.profile, args.cost, 'cost', model)
if tonumber(run.attempt) == args.attempt then
  call('HDEL', key.reserved(args.profile), args.run_id)
  write(name, { charged = mark, usage = args.usage })
end
