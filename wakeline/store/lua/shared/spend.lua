-- What the scripts that count spend share. It reads the script's args `profile` and `account`.
-- A limit is {scope, period, tokens, cost, notice, told}. Its period is a day or a month, as keys spell them.
local KEEP_SPEND_SECONDS = 400 * 86400
local field_prefixes = { profile = '', job = 'job:' .. args.account .. ':' }

-- Returns the tokens and the cost that count towards a limit.
local function used_of(limit)
  local prefix = field_prefixes[limit.scope]
  local used = call('HMGET', key.spend(args.profile, limit.period), prefix .. 'tokens', prefix .. 'cost')
  return tonumber(used[1] or 0), tonumber(used[2] or 0)
end

-- Whether at least `percent` of a limit's tokens, or of its cost, is used.
local function has_reached(limit, percent)
  local tokens, cost = used_of(limit)
  if limit.tokens and tokens * 100 >= limit.tokens * percent then return true end
  return limit.cost ~= nil and cost * 100 >= limit.cost * percent
end

-- Sends a limit's notice, unless the flag shows that it has been sent in this period.
local function announce_once(limit, flag)
  local name = key.spend(args.profile, limit.period)
  if call('HSETNX', name, field_prefixes[limit.scope] .. flag, 1) == 1 then
    announce(args.profile, limit.notice)
    call('EXPIRE', name, KEEP_SPEND_SECONDS)
  end
end
