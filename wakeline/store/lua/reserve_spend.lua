-- Lets a model request go ahead if the budgets have room for it beside the requests under way. So however many
-- workers there are, together they exceed a limit by about one request at most.
-- keys: spend, reserved, run, events
-- args: profile, run_id, account (a job's id), month, tokens (0: only ask), limits (see shared/spend.lua)
-- returns: ok; wait, until requests under way have been charged; or the number of the first limit that is spent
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
local function may_exhaust(limit, reserved)
  local tokens, cost = used_of(limit)
  if limit.tokens and tokens + reserved >= limit.tokens then return true end
  if not limit.cost then return false end
  -- The requests under way are priced at the period's average cost per token. Until it has an average, requests go
  -- one at a time.
  return tokens == 0 or cost + reserved * cost / tokens >= limit.cost
end

local answer = 'ok'
for number, limit in ipairs(args.limits) do
  if has_reached(limit, 100) then
    if limit.notice then announce_once(limit, 'told:' .. limit.told) end
    -- `status` looks at the budgets of the jobs that have a counter, and a budget of $0 is spent without any use.
    local month = key.spend(profile, args.month)
    call('HINCRBY', month, field_prefixes.job .. 'tokens', 0)
    call('EXPIRE', month, KEEP_SPEND_SECONDS)
    return number
  end
  local reserved = under_way[limit.scope]
  if reserved > 0 and may_exhaust(limit, reserved) then answer = 'wait' end
end
if args.tokens == 0 then return 'ok' end
if answer == 'ok' then call('HSET', key.reserved(profile), args.run_id, args.tokens .. '/' .. args.account) end
return answer
