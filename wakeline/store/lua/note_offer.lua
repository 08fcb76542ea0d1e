-- Notes what has become of a message's buttons, if they are still kept.
-- keys: offer
-- args: profile, message, fields
local name = key.offer(args.profile, args.message)
if call('EXISTS', name) == 1 then write(name, args.fields) end
