-- Reads all of Wakeline's keys at one moment, in a form that any Redis version can load. Celery's keys are left out.
-- args: pattern
-- returns: {now, keys: [name, type, milliseconds to live or -1, value]}
local readers = {
  string = function(name) return { call('GET', name) } end,
  hash = function(name) return call('HGETALL', name) end,
  list = function(name) return call('LRANGE', name, 0, -1) end,
  set = function(name) return call('SMEMBERS', name) end,
  zset = function(name) return call('ZRANGE', name, 0, -1, 'WITHSCORES') end,
  stream = function(name) return call('XRANGE', name, '-', '+') end,
}
local keys = {}
for i, name in ipairs(call('KEYS', args.pattern)) do
  local kind = call('TYPE', name).ok
  keys[i] = { name, kind, call('PTTL', name), readers[kind](name) }
end
return { now = now, keys = keys }
