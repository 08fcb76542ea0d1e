-- Notes that a web server takes hooks and pings, and how long none did. While no job has a URL, it writes nothing.
-- keys: profiles, hook_tokens, listening, listening_gaps
-- args: is_back (this server has just started, or has just been without Redis)
-- uses: listening
local MAX_GAPS = 50
local is_needed = false
for _, profile in ipairs(call('SMEMBERS', key.profiles())) do
  is_needed = is_needed or call('EXISTS', key.hook_tokens(profile)) == 1
end
if not is_needed then return false end

local seen_at = tonumber(call('HGET', key.listening(), 'seen_at'))
if seen_at and seen_at < now and (args.is_back or not is_listening(seen_at)) then
  call('RPUSH', key.listening_gaps(), cjson.encode({ seen_at, now }))
  call('LTRIM', key.listening_gaps(), -MAX_GAPS, -1)
  call('HSET', key.listening(), 'back_at', now)
end
call('HSET', key.listening(), 'seen_at', now)
