-- What every script has. Times are milliseconds on Redis's clock.
local call = redis.call
local args = cjson.decode(ARGV[1])
local clock = call('TIME')
local now = clock[1] * 1000 + math.floor(clock[2] / 1000)

local function as_table(flat)
  local fields = {}
  for i = 1, #flat, 2 do fields[flat[i]] = flat[i + 1] end
  return fields
end

-- The named fields of a hash; an absent one is nil.
local function read(name, ...)
  local names, values, fields = { ... }, call('HMGET', name, ...), {}
  for i, field in ipairs(names) do fields[field] = values[i] or nil end
  return fields
end

local function write(name, fields)
  local flat = {}
  for field, value in pairs(fields) do
    flat[#flat + 1] = field
    flat[#flat + 1] = value
  end
  call('HSET', name, unpack(flat))
end

-- Most jobs share their policy with others, and a step reads it several times. Nobody may change the result.
local policies = {}
local function policy_in(text)
  if not policies[text] then
    local policy = cjson.decode(text)
    -- Finished runs of format 1 keep the old name.
    policy.broker_queue = policy.broker_queue or policy.queue
    policies[text] = policy
  end
  return policies[text]
end

local function split(reference)
  return string.match(reference, '^([^/]+)/(.+)$')
end

local function first_score(name)
  return tonumber(call('ZRANGE', name, 0, 0, 'WITHSCORES')[2])
end

local function due_members(name, limit)
  return call('ZRANGE', name, '-inf', now, 'BYSCORE', 'LIMIT', 0, limit)
end

-- A lease that ends too far ahead is from before the clock was set back, and does not count.
local function lease_holds(ends)
  local left = (ends or 0) - now
  return left > 0 and left <= 2 * LEASE
end

local function earlier(a, b)
  return a and b and math.min(a, b) or a or b
end

local notified = {}
local function notify(name)
  if not notified[name] then call('PUBLISH', key.wakeup(name), '') end
  notified[name] = true
end

-- A bridge sleeps only once it has found the stream empty.
local function add_event(profile, ...)
  call('XADD', key.events(), '*', 'profile', profile, 'at', now, ...)
  if call('XLEN', key.events()) == 1 then notify('bridge') end
end

local function announce(profile, notice)
  add_event(profile, 'notice', notice)
end

-- To a job's own chat. `job` is its JSON.
local function announce_for(profile, job, text, topic)
  local rest = string.sub(cjson.encode({ text = text, topic = topic }), 2)
  announce(profile, '{"job":' .. job .. ',' .. rest)
end

local function whole_characters(text, bytes)
  if #text <= bytes then return text end
  return (string.gsub(string.sub(text, 1, bytes), '[\192-\255][\128-\191]*$', '')) .. '…'
end
