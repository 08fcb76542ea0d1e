-- What a watcher has seen since it last fired. The beat decides when that becomes a run.
local MAX_LINES, MAX_LINE_LENGTH, MAX_BYTES = 30, 1000, 6000

local function make_due(profile, id, at)
  local name, reference = key.job(profile, id), profile .. '/' .. id
  write(name, { next_run_at = at, revision = call('INCR', key.order()) })
  call('ZADD', key.due(), 'LT', at, reference)
  notify('beat')
end

-- `depth` is how many events, each raised by the run of the one before, have led to this.
local function add_change(profile, id, lines, more, depth)
  local name = key.job(profile, id)
  local job = read(name, 'change', 'change_lines', 'change_more', 'depth', 'next_run_at')
  local text, count = job.change or '', tonumber(job.change_lines or 0)
  more = more + (job.change_more or 0)
  for _, line in ipairs(lines) do
    if count < MAX_LINES and #text < MAX_BYTES then
      text, count = text .. whole_characters(line, MAX_LINE_LENGTH) .. '\n', count + 1
    else
      more = more + 1
    end
  end
  write(name, { change = text, change_lines = count, change_more = more, depth = math.max(depth, job.depth or 0) })
  if not job.next_run_at then make_due(profile, id, now) end
end

local function forget_change(name)
  call('HDEL', name, 'change', 'change_lines', 'change_more', 'depth')
end

-- The run's `change`, and the depth of its chain.
local function take_change(name)
  local job = read(name, 'change', 'change_more', 'depth')
  forget_change(name)
  local more = tonumber(job.change_more or 0)
  return job.change and job.change .. (more > 0 and '(and ' .. more .. ' more)\n' or ''), job.depth
end

local MAX_DEPTH = 5

-- `cause` is the run that raises it, if any. No job hears its own runs.
local function raise_event(profile, event, lines, cause)
  local listeners = call('SMEMBERS', key.listeners(profile, 'event:' .. event))
  if #listeners == 0 then return 0 end
  local run = cause and read(key.run(profile, cause), 'job_id', 'depth') or {}
  local depth, heard = (run.depth or 0) + 1, 0
  for _, id in ipairs(listeners) do
    if id ~= run.job_id and depth <= MAX_DEPTH then
      add_change(profile, id, lines, 0, depth)
      heard = heard + 1
    elseif id ~= run.job_id then
      local job = call('HGET', key.job(profile, id), 'job')
      announce_for(profile, job, 'Job ' .. cjson.decode(job).name .. ' was not started by event ' .. event
        .. ': it would be link ' .. depth .. ' of a chain of events, which looks like a loop.', 'loop:' .. id)
    end
  end
  return heard
end
