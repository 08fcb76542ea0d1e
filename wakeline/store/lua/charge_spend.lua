-- Adds one model request to the spend of the day and the month, and frees what was reserved for it. If a limit is now
-- nearly used up, it sends that limit's notice in the same step, so that many workers still send only one.
-- keys: spend, reserved, run, metrics, outages, events
-- args: profile, run_id, attempt, account (a job's id), job_id, label, model, day, month, tokens, input (how many of
--       the tokens were sent), cost, is_priced, request (its number in the run), usage, outage (the name of the outage
--       that this answer ends), limits (see shared/spend.lua), percent (how much of a limit is nearly all)
-- uses: spend, metrics
local name, request = key.run(args.profile, args.run_id), args.attempt .. '/' .. args.request
local run = read(name, 'charged', 'attempt')
-- The worker has lost the answer to this call, and repeats it.
if run.charged == request then return end
call('HDEL', key.outages(), args.outage, 'told:' .. args.outage)

local function count_under(hash, prefix)
  call('HINCRBY', hash, prefix .. 'tokens', args.tokens)
  call('HINCRBY', hash, prefix .. 'cost', args.cost)
  if not args.is_priced then call('HINCRBY', hash, prefix .. 'unpriced', args.tokens) end
end

local month = key.spend(args.profile, args.month)
for _, hash in ipairs({ key.spend(args.profile, args.day), month }) do
  for _, prefix in pairs(field_prefixes) do count_under(hash, prefix) end
  call('EXPIRE', hash, KEEP_SPEND_SECONDS)
end

-- An agent may make any number of jobs, and a job may name any model. So a month has only so many rows for each.
-- Counts the request in its row and returns true, unless the row is new and there is no room for it.
local function count_in_row(prefix, row_counter, max_rows)
  local is_new = call('HEXISTS', month, prefix .. 'tokens') == 0
  if is_new and call('HINCRBY', month, row_counter, 1) > max_rows then return false end
  count_under(month, prefix)
  return true
end
count_in_row('model:' .. args.model .. ':', 'model_rows', 100)
local has_row = args.job_id == args.account
  or count_in_row('made:' .. args.account .. ':' .. args.job_id .. ':', 'made_rows', 1000)
if has_row and args.label then call('HSET', month, 'label:' .. args.job_id, args.label) end

for _, limit in ipairs(args.limits) do
  if has_reached(limit, args.percent) then
    announce_once(limit, 'warned:' .. (limit.tokens or '') .. '/' .. (limit.cost or ''))
  end
end

-- A job may name any model, so only the first few get series of their own.
local MAX_MODELS = 50
local model = string.gsub(args.model, '[^%w._:/@-]', '_')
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
