-- Lets a model request go ahead if the day's budgets have room for it beside the requests under way. So however many
-- workers there are, together they exceed a limit by about one request at most.
-- keys: spend, reserved, run, events
-- args: profile, run_id, account (a job's id), day, tokens (0: only ask), limits: [{scope, tokens, cost, notice, told}]
-- returns: ok; wait, until requests under way have been charged; or the scope whose budget is spent
-- uses: spend
local profile = args.profile
local under_way = { job = 0, profile = 0 }
for run_id, entry in pairs(as_table(call('HGETALL', key.reserved(profile)))) do
  local tokens, account = split(entry)
  if run_id == args.run_id or call('HGET', key.run(profile, run_id), 'status') ~= 'running' then
    call('HDEL', key.reserved(profile), run_id)
  else
    under_way.profile = under_way.profile + tokens
    if account == args.account then under_way.job = under_way.job + tokens end
  end
end

-- Whether the requests under way, of `reserved` tokens in all, may use up what is left of a limit.
local function may_exhaust(limit, tokens, cost, reserved)
  if limit.tokens and tokens + reserved >= limit.tokens then return true end
  if not limit.cost then return false end
  -- The requests under way are priced at the day's average cost per token. Until the day has an average, requests go
  -- one at a time.
  return tokens == 0 or cost + reserved * cost / tokens >= limit.cost
end

local answer = 'ok'
for _, limit in ipairs(args.limits) do
  local prefix, reserved = field_prefixes[limit.scope], under_way[limit.scope]
  local tokens = tonumber(call('HGET', spend_key, prefix .. 'tokens') or 0)
  local cost = tonumber(call('HGET', spend_key, prefix .. 'cost') or 0)
  if (limit.tokens and tokens >= limit.tokens) or (limit.cost and cost >= limit.cost) then
    if limit.notice and call('HSETNX', spend_key, prefix .. 'told:' .. limit.told, 1) == 1 then
      announce(profile, limit.notice)
    end
    call('EXPIRE', spend_key, KEEP_SPEND_SECONDS)
    return limit.scope
  end
  if reserved > 0 and may_exhaust(limit, tokens, cost, reserved) then answer = 'wait' end
end
if args.tokens == 0 then return 'ok' end
if answer == 'ok' then call('HSET', key.reserved(profile), args.run_id, args.tokens .. '/' .. args.account) end
return answer
