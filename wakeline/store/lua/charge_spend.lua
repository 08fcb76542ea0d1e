-- Adds one model request to the day's spend, and frees what was reserved for it.
-- keys: spend, reserved, run, metrics, outages
-- args: profile, run_id, attempt, account (a job's id), day, tokens, input (how many of the tokens were sent), cost,
--       request (its number in the run), usage, outage (the name of the outage that this answer ends)
-- uses: spend, metrics
local name, request = key.run(args.profile, args.run_id), args.attempt .. '/' .. args.request
local run = read(name, 'charged', 'attempt')
-- The worker has lost the answer to this call, and repeats it.
if run.charged == request then return end
call('HDEL', key.outages(), args.outage, 'told:' .. args.outage)
for _, prefix in pairs(field_prefixes) do
  call('HINCRBY', spend_key, prefix .. 'tokens', args.tokens)
  call('HINCRBY', spend_key, prefix .. 'cost', args.cost)
end
call('EXPIRE', spend_key, KEEP_SPEND_SECONDS)

-- A job may name any model, so only the first few get series of their own.
local MAX_MODELS = 50
local model = string.gsub(cjson.decode(args.usage).model, '[^%w._:/@-]', '_')
model = string.sub(model, 1, 100)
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
  write(name, { charged = request, usage = args.usage })
end
