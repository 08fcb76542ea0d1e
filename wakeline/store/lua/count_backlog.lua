-- Counts the published runs that no worker has claimed. It also empties each Celery queue that has no such run:
-- all messages there are stale, and perhaps no worker will ever come to take them.
-- keys: pending, run, published; Celery's lists
-- returns: broker queue -> count
local MAX_COUNTED = 50000
local counts, references = {}, call('ZRANGE', key.pending(), 0, MAX_COUNTED - 1)
for _, reference in ipairs(references) do
  local run = read(key.run(split(reference)), 'policy', 'number')
  if run.number then
    local queue = policy_in(run.policy).broker_queue
    counts[queue] = (counts[queue] or 0) + 1
  end
end
if #references < MAX_COUNTED then
  for _, queue in ipairs(call('HKEYS', key.published())) do
    if not counts[queue] then call('DEL', queue) end
  end
end
return counts
