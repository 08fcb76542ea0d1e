-- Collects the changes that a watcher has seen since it last fired. The beat decides when they become a run.
local MAX_LINES, MAX_LINE_LENGTH, MAX_BYTES = 30, 1000, 6000

local function make_due(profile, id, at)
  local name, reference = key.job(profile, id), profile .. '/' .. id
  write(name, { next_run_at = at, revision = call('INCR', key.order()) })
  call('ZADD', key.due(), 'LT', at, reference)
  notify('beat')
end

-- Adds lines to the watcher's change, and makes the watcher due. `more` counts the lines that were left out.
-- `depth` is the length of the chain that led here: an event starts a run, which raises an event, and so on.
local function add_change(profile, id, lines, more, depth)
  local name = key.job(profile, id)
  local job = read(name, 'change', 'change_lines', 'change_more', 'depth', 'next_run_at', 'state')
  local text, count = job.change or '', tonumber(job.change_lines or 0)
  more = more + (job.change_more or 0)
  for _, line in ipairs(lines) do
    if count < MAX_LINES and #text < MAX_BYTES then
      text = text .. shortened(line, MAX_LINE_LENGTH) .. '\n'
      count = count + 1
    else
      more = more + 1
    end
  end
  write(name, { change = text, change_lines = count, change_more = more, depth = math.max(depth, job.depth or 0) })
  -- A paused watcher becomes due when it is resumed.
  if not job.next_run_at and job.state ~= 'paused' then make_due(profile, id, now) end
end

local function forget_change(name)
  call('HDEL', name, 'change', 'change_lines', 'change_more', 'depth')
end

-- Removes the collected change from the job. Returns its text and its depth, for the run that it starts.
local function take_change(name)
  local job = read(name, 'change', 'change_more', 'depth')
  forget_change(name)
  local more = tonumber(job.change_more or 0)
  local text = job.change
  if text and more > 0 then text = text .. '(and ' .. more .. ' more)\n' end
  return text, job.depth
end

local MAX_DEPTH = 5

local function announce_loop(profile, id, event, depth)
  local job = call('HGET', key.job(profile, id), 'job')
  local text = 'Job ' .. cjson.decode(job).name .. ' was not started by event ' .. event
    .. ': it would be link ' .. depth .. ' of a chain of events, which looks like a loop.'
  announce_for(profile, job, text, 'loop:' .. id)
end

-- Makes the jobs that wait for an event due, and returns how many they are.
-- `cause` is the run that raises the event, if any. That run's own job is left out. A try raises nothing.
local function raise_event(profile, event, lines, cause)
  local listeners = call('SMEMBERS', key.listeners(profile, 'event:' .. event))
  if #listeners == 0 then return 0 end
  local run = {}
  if cause then run = read(key.run(profile, cause), 'job_id', 'depth', 'is_try') end
  if run.is_try then return 0 end
  local depth, triggered = (run.depth or 0) + 1, 0
  for _, id in ipairs(listeners) do
    if id ~= run.job_id then
      if depth <= MAX_DEPTH then
        add_change(profile, id, lines, 0, depth)
        triggered = triggered + 1
      else
        announce_loop(profile, id, event, depth)
      end
    end
  end
  return triggered
end
