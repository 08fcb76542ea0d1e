-- Adds to the counters behind /metrics. Each field of the hash is one series: its name and its labels, joined by `|`.
-- No label is a job, a chat or free text, so the hash stays small.

local function count_metric(profile, amount, ...)
  call('HINCRBY', key.metrics(profile), table.concat({ ... }, '|'), amount)
end

-- A reason as a label: itself if it is one word, such as `overlap`, and otherwise 'other'.
local function reason_label(reason)
  return string.match(reason or '', '^[%l_]+$') or 'other'
end

-- Adds a duration to a histogram. Only its own bucket is counted; the reader makes the buckets cumulative.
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
  -- The dashboard's timeline has counts of its own, because retention may remove runs before they are a day old.
  local activity = key.activity(profile, math.floor(now / 86400000))
  local field = math.floor(now / QUARTER) .. '|' .. status
  if call('HINCRBY', activity, field, 1) == 1 then call('EXPIRE', activity, 2 * 86400) end
  if status == 'skipped' then count_metric(profile, slots or 1, 'skipped', reason_label(reason)) end
end

-- Counts a delivery under its platform, which is matched in the JSON without decoding it. Quotes inside the
-- message's text are escaped, so only the target's own field can match.
local function count_message(profile, id, status)
  local platform = string.match(call('HGET', key.message(profile, id), 'content') or '', '"platform":"([^"]+)"')
  count_metric(profile, 1, 'deliveries', platform or 'other', status)
end
