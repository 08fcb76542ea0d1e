-- Decides which home publishes the profiles. A spare beat in an empty home never replaces a furnished one.
-- keys: bundling, beat_homes
-- args: home, furnished (it has a config.yaml), as_beat (else it only asks)
-- returns: whether this home holds the profiles, and a machine wants them
local SILENT, RENEW = 60000, 20000
local state = read(key.bundling(), 'wanted', 'home', 'furnished', 'seen_at')
if not args.as_beat then return state.wanted ~= nil and state.home == args.home end

call('SADD', key.beat_homes(), args.home)
if not state.wanted then return false end
local age = now - (state.seen_at or 0)
if state.home and state.home ~= args.home then
  if not args.furnished or (state.furnished == '1' and age < SILENT) then return false end
elseif age < RENEW then
  return true
end
write(key.bundling(), { home = args.home, furnished = args.furnished and 1 or 0, seen_at = now })
return true
