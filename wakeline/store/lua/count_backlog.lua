-- Counts the published runs that no worker has claimed. A queue with none holds only stale messages,
-- which no worker may ever come to take, so it is emptied.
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
for _, queue in ipairs(#references < MAX_COUNTED and call('HKEYS', key.published()) or {}) do
  if not counts[queue] then call('DEL', queue) end
end
return counts
