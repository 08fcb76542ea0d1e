-- Keeps `later_jobs`, the index from a job to those that run `after` it, and keeps cycles out of it.

-- Returns the ids along a cycle that the job would close by running after the jobs in `named`, or nil.
local function cycle_through(profile, id, named)
  local is_named, came_from, queue, position = {}, {}, { id }, 1
  for _, each in ipairs(named) do is_named[each] = true end
  while queue[position] do
    local current = queue[position]
    position = position + 1
    if is_named[current] then
      local cycle = { id }
      while current do
        cycle[#cycle + 1] = current
        current = came_from[current]
      end
      return cycle
    end
    for _, later in ipairs(call('SMEMBERS', key.later_jobs(profile, current))) do
      if later ~= id and not came_from[later] then
        came_from[later], queue[#queue + 1] = current, later
      end
    end
  end
end

-- Moves a job from behind the jobs in `old` to behind those in `new`. Either list may be nil.
local function index_links(profile, id, old, new)
  local is_kept = {}
  for _, earlier_id in ipairs(new or {}) do
    is_kept[earlier_id] = true
    call('SADD', key.later_jobs(profile, earlier_id), id)
  end
  for _, earlier_id in ipairs(old or {}) do
    if not is_kept[earlier_id] then
      call('SREM', key.later_jobs(profile, earlier_id), id)
      call('HDEL', key.job(profile, id), 'link:' .. earlier_id)
    end
  end
end
