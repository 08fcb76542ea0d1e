-- Tells whether a web server has been there to take hooks and pings. Each server says so every 5 s.
local MAX_SILENCE = 15000

local function is_listening(seen_at)
  return seen_at and math.abs(now - seen_at) <= MAX_SILENCE
end

-- Whether a ping that was sent between this time and now may have found nobody.
local function was_deaf_since(moment)
  local listening = read(key.listening(), 'seen_at', 'back_at')
  return not is_listening(listening.seen_at) or tonumber(listening.back_at or 0) > moment
end
