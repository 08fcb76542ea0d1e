-- The start of every script: its arguments, the time, and small helpers. Times are milliseconds on Redis's clock.
--
-- A script's own file begins with what it does, and then these lines:
--   `keys`     the keys that it touches, by their names in keys.py. hash_fields.py describes their fields.
--   `args`     the fields of `args`. One that Python passes as None is nil.
--   `returns`  its answer, which goes back as JSON. No answer is `false`.
--   `uses`     the files of shared/ that scripts.py puts in front of it.
--   `loads`    `F from FILE`: `load_F()` returns that function. Redis defines each function anew in every call, so
--              this spares a frequent script the files that it seldom needs.
--   `calls`    other scripts, which scripts.py puts in front of it as functions. They read `args` too.
local call = redis.call
local args = cjson.decode(ARGV[1])
local clock = call('TIME')
local now = clock[1] * 1000 + math.floor(clock[2] / 1000)

-- Turns Redis's flat reply {name, value, name, value, ...} into a table.
local function as_table(flat)
  local fields = {}
  for i = 1, #flat, 2 do fields[flat[i]] = flat[i + 1] end
  return fields
end

-- Returns the named fields of a hash. An absent field is nil.
local function read(name, ...)
  local names, values, fields = { ... }, call('HMGET', name, ...), {}
  for i, field in ipairs(names) do fields[field] = values[i] or nil end
  return fields
end

-- Sets fields of a hash. A field that is nil stays as it was.
local function write(name, fields)
  local flat = {}
  for field, value in pairs(fields) do
    flat[#flat + 1] = field
    flat[#flat + 1] = value
  end
  call('HSET', name, unpack(flat))
end

-- Decodes a policy, once for each text: most jobs share theirs with others, and a script reads it several times.
-- The callers share the result, so none may change it.
local policies = {}
local function policy_in(text)
  if not policies[text] then
    local policy = cjson.decode(text)
    -- Runs that had finished in format 1 still have this field under its old name.
    policy.broker_queue = policy.broker_queue or policy.queue
    policies[text] = policy
  end
  return policies[text]
end

-- Splits 'a/b' at its first slash. The members of shared indexes have this form, such as 'profile/job'.
local function split(reference)
  return string.match(reference, '^([^/]+)/(.+)$')
end

local function first_score(name)
  return tonumber(call('ZRANGE', name, 0, 0, 'WITHSCORES')[2])
end

local function due_members(name, limit)
  return call('ZRANGE', name, '-inf', now, 'BYSCORE', 'LIMIT', 0, limit)
end

-- Whether a lease that ends at this time still holds. If it ends too far ahead, it was taken before the clock
-- was set back, and does not count.
local function lease_holds(ends)
  local left = (ends or 0) - now
  return left > 0 and left <= 2 * LEASE
end

-- The earlier of two times, of which either may be nil.
local function earlier(a, b)
  if a and b then return math.min(a, b) end
  return a or b
end

-- Wakes the sleeping services of one kind, 'beat' or 'bridge', at most once in a script.
local notified = {}
local function notify(name)
  if not notified[name] then call('PUBLISH', key.wakeup(name), '') end
  notified[name] = true
end

-- Adds an entry to the stream that the bridge reads. A bridge sleeps only when the stream is empty, so only the
-- first entry needs to wake it.
local function add_event(profile, ...)
  call('XADD', key.events(), '*', 'profile', profile, 'at', now, ...)
  if call('XLEN', key.events()) == 1 then notify('bridge') end
end

-- Hands the bridge a notice, given as JSON.
local function announce(profile, notice)
  add_event(profile, 'notice', notice)
end

-- Hands the bridge a notice for a job's own chat. The job's JSON is pasted in as it is, without decoding it.
local function announce_for(profile, job_json, text, topic)
  local after_opening_brace = string.sub(cjson.encode({ text = text, topic = topic }), 2)
  announce(profile, '{"job":' .. job_json .. ',' .. after_opening_brace)
end

-- Cuts a text that is longer than `bytes`, without leaving part of a UTF-8 character at its end.
local function shortened(text, bytes)
  if #text <= bytes then return text end
  local start = string.gsub(string.sub(text, 1, bytes), '[\192-\255][\128-\191]*$', '')
  return start .. '…'
end
