-- What it takes to search, sort and count a stretch of a profile's jobs, without reading them whole.
-- A job's JSON is matched and not decoded, which is ten times quicker. Quotes inside its texts are escaped.
-- keys: jobs, job
-- args: profile, start, count, text (in lower case), escaped (the same, as it stands in JSON)
-- returns: for each job, the fields of JobRow with tabs between, which no name holds. A table each costs twice the time.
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

local KINDS = ',"kind":"(%l+)","schedule":{"kind":"(%l+)"'
local queues = {}
local function queue_in(policy)
  queues[policy] = queues[policy] or string.match(policy, '"wakeline%.([^.]+)') or ''
  return queues[policy]
end

local rows = {}
for i, id in ipairs(call('ZRANGE', key.jobs(args.profile), args.start, args.start + args.count - 1)) do
  local json, policy, name, state, last_status, last_run_at, next_run_at, trouble, paused_reason = unpack(
    call('HMGET', key.job(args.profile, id), 'job', 'policy', 'name', 'state', 'last_status', 'last_run_at',
      'next_run_at', 'trouble', 'paused_reason'))
  -- A job that has been deleted from outside has a row all the same, and the auditor reports it.
  json, policy, name, state = json or '{}', policy or '', name or id, state or 'scheduled'
  local kind, trigger = string.match(json, KINDS)
  local ends = string.find(json, '"until":{"expires":"', 1, true)
  rows[i] = id .. '\t' .. name .. '\t' .. state .. '\t' .. (kind or '') .. '\t' .. (trigger or '') .. '\t'
    .. queue_in(policy) .. '\t' .. (last_status or '') .. '\t' .. (last_run_at or '0') .. '\t'
    .. (next_run_at or '0') .. '\t' .. (ends and string.match(json, '^[^:]+:[^:]+:"(%d[^"]+)', ends) or '') .. '\t'
    .. (trouble and 't' or '') .. (paused_reason and 'p' or '') .. (holds_text(json) and 'h' or '')
end
return rows
