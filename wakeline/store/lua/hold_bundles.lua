-- Decides which home publishes the profiles for other machines, when beats run in several homes. A home takes over
-- only if it has a config.yaml, and the present one has none or has fallen silent.
-- keys: bundling, beat_homes
-- args: home, furnished (it has a config.yaml), as_beat (if false, the caller only asks, and nothing is written)
-- returns: whether this home is the one that publishes, and a machine has asked for the profiles
local SILENT_AFTER, RENEW_AFTER = 60000, 20000
local state = read(key.bundling(), 'wanted', 'home', 'furnished', 'seen_at')
if not args.as_beat then return state.wanted ~= nil and state.home == args.home end

call('SADD', key.beat_homes(), args.home)
if not state.wanted then return false end
local age = now - (state.seen_at or 0)
if state.home and state.home ~= args.home then
  if not args.furnished or (state.furnished == '1' and age < SILENT_AFTER) then return false end
elseif age < RENEW_AFTER then
  return true
end
local furnished = 0
if args.furnished then furnished = 1 end
write(key.bundling(), { home = args.home, furnished = furnished, seen_at = now })
return true
