-- Reads one short row for each job of a page, from which the dashboard searches, sorts and counts them.
-- Values are matched in a job's JSON without decoding it, which is ten times quicker. That is safe because quotes
-- inside its texts are escaped.
-- keys: jobs, job
-- args: profile, start, count, text (in lower case), escaped (the same, as it stands in JSON)
-- returns: for each job, the fields of JobRow joined by tabs, which no name holds. Tables would take twice the time.
local TEXTS = { 'description', 'command', 'script', 'prompt', 'note', 'text' }

local function holds_text(json)
  if not args.text or not string.find(string.lower(json), args.escaped, 1, true) then return false end
  local job = cjson.decode(json)
  for _, field in ipairs(TEXTS) do
    local value = job[field]
    if type(value) == 'table' then value = table.concat(value, ' ') end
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

local function expiry_in(json)
  local start = string.find(json, '"until":{"expires":"', 1, true)
  if not start then return '' end
  return string.match(json, '^[^:]+:[^:]+:"(%d[^"]+)', start) or ''
end

-- Returns the tags with commas between them. A tag holds no comma, quote or bracket.
local function tags_in(json)
  local start = string.find(json, '"tags":["', 1, true)
  if not start then return '' end
  return (string.gsub(string.match(json, '^"tags":%[([^%]]*)', start), '"', ''))
end

local rows = {}
for i, id in ipairs(call('ZRANGE', key.jobs(args.profile), args.start, args.start + args.count - 1)) do
  local json, policy, name, state, last_status, last_run_at, next_run_at, trouble, paused_reason, pause = unpack(
    call('HMGET', key.job(args.profile, id), 'job', 'policy', 'name', 'state', 'last_status', 'last_run_at',
      'next_run_at', 'trouble', 'paused_reason', 'pause'))
  -- A job that has been deleted from outside has a row all the same, and the auditor reports it.
  json, policy, name, state = json or '{}', policy or '', name or id, state or 'scheduled'
  local kind, trigger = string.match(json, KINDS)
  local flags = ''
  if trouble then flags = flags .. 't' end
  if paused_reason then flags = flags .. 'p' end
  if pause and cjson.decode(pause).paused_by_all then flags = flags .. 'a' end
  if holds_text(json) then flags = flags .. 'h' end
  rows[i] = id .. '\t' .. name .. '\t' .. state .. '\t' .. (kind or '') .. '\t' .. (trigger or '') .. '\t'
    .. queue_in(policy) .. '\t' .. (last_status or '') .. '\t' .. (last_run_at or '0') .. '\t'
    .. (next_run_at or '0') .. '\t' .. expiry_in(json) .. '\t' .. flags .. '\t' .. tags_in(json)
end
return rows
