-- Names the hash of one day's spend, and the prefixes of the fields that a request counts towards.
-- It reads the script's args `profile`, `day` and `account`.
local KEEP_SPEND_SECONDS = 400 * 86400
local spend_key = key.spend(args.profile, args.day)
local field_prefixes = { profile = '', job = 'job:' .. args.account .. ':' }
