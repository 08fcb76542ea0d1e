-- Adds up the days of format 1, which had no months, so that a monthly budget counts the days before the upgrade.
-- Format 1 did not tell a free model from an unknown price. A job's day without any cost counts as unknown.
-- keys: format, spend
-- args: profile, months: {month: [day]}, the months and days of which the store has spend

-- Another process may have finished the migration, and new workers may be adding to the months by now.
local format = call('GET', key.format())
if format ~= '1' and format ~= 'restoring' then return end
for month, days in pairs(args.months) do
  local sums, life = {}, 0
  local function add(field, amount) sums[field] = (sums[field] or 0) + amount end
  for _, day in ipairs(days) do
    local fields = as_table(call('HGETALL', key.spend(args.profile, day)))
    life = math.max(life, call('PTTL', key.spend(args.profile, day)))
    for field, tokens in pairs(fields) do
      local job = string.match(field, '^(job:[^:]+:)tokens$')
      if job then
        local cost = tonumber(fields[job .. 'cost'])
        for _, prefix in ipairs({ '', job }) do
          add(prefix .. 'tokens', tokens)
          add(prefix .. 'cost', cost)
          if cost == 0 then add(prefix .. 'unpriced', tokens) end
        end
      end
    end
  end
  local name = key.spend(args.profile, month)
  for field, sum in pairs(sums) do call('HSET', name, field, sum) end
  if life > 0 then call('PEXPIRE', name, life) end
end
