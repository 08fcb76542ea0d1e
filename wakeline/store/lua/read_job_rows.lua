-- What it takes to search, sort and count a stretch of a profile's jobs, without reading them whole.
-- A job's JSON is matched and not decoded, which is ten times quicker. Quotes inside its texts are escaped.
-- keys: jobs, job
-- args: profile, start, count, text (in lower case), escaped (the same, as it stands in JSON)
-- returns: the fields of JobRow, for each job
local TEXTS = { 'description', 'command', 'script', 'prompt', 'note', 'text' }

local function holds_text(json)
  if not args.text or not string.find(string.lower(json), args.escaped, 1, true) then return false end
  local job = cjson.decode(json)
  for _, field in ipairs(TEXTS) do
    local value = type(job[field]) == 'table' and table.concat(job[field], ' ') or job[field]
    if type(value) == 'string' and string.find(string.lower(value), args.text, 1, true) then return true end
  end
  return false
end

local function after(json, start, pattern)
  local _, last = string.find(json, start, 1, true)
  return last and string.match(json, pattern, last + 1) or ''
end

local rows = {}
for i, id in ipairs(call('ZRANGE', key.jobs(args.profile), args.start, args.start + args.count - 1)) do
  local json, policy, name, state, last_status, last_run_at, next_run_at, trouble, paused_reason = unpack(
    call('HMGET', key.job(args.profile, id), 'job', 'policy', 'name', 'state', 'last_status', 'last_run_at',
      'next_run_at', 'trouble', 'paused_reason'))
  rows[i] = {
    id, name, state, after(json, ',"kind":"', '^%l+'), after(json, '"schedule":{"kind":"', '^%l+'),
    after(policy, '"wakeline.', '^[^.]+'), last_status or '', tonumber(last_run_at) or 0, tonumber(next_run_at) or 0,
    after(json, '"until":{"expires":"', '^%d[^"]+'), trouble ~= false, paused_reason ~= false, holds_text(json),
  }
end
return rows
