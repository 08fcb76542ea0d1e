-- The counters behind /metrics. A field is a series: its name and its labels' values, joined by `|`.
-- No label is a job, a chat or free text, so the hash stays small.
local function count_metric(profile, amount, ...)
  call('HINCRBY', key.metrics(profile), table.concat({ ... }, '|'), amount)
end

local function as_word(reason)
  return string.match(reason or '', '^[%l_]+$') or 'other'
end

-- Only the one bucket is counted, and the reader adds them up.
local function observe(profile, name, policy, milliseconds)
  local bucket = 'inf'
  for _, bound in ipairs(BUCKETS) do
    if milliseconds <= bound then
      bucket = bound
      break
    end
  end
  count_metric(profile, 1, name, policy.kind, bucket)
  count_metric(profile, math.max(math.floor(milliseconds), 0), name, policy.kind, 'sum')
end

local function count_run(profile, policy, status, reason, slots)
  count_metric(profile, 1, 'runs', policy.kind, status)
  -- The dashboard's last 24 hours, of which retention may have taken most runs.
  local day = key.activity(profile, math.floor(now / 86400000))
  if call('HINCRBY', day, math.floor(now / QUARTER) .. '|' .. status, 1) == 1 then call('EXPIRE', day, 2 * 86400) end
  if status == 'skipped' then count_metric(profile, slots or 1, 'skipped', as_word(reason)) end
end

-- Quotes inside a text are escaped, so only the target's own field can match.
local function count_message(profile, id, status)
  local platform = string.match(call('HGET', key.message(profile, id), 'content') or '', '"platform":"([^"]+)"')
  count_metric(profile, 1, 'deliveries', platform or 'other', status)
end
