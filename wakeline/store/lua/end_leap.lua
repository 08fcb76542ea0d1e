-- Notes that a beat has dealt with a leap of the clock, and tells the owner, unless another beat came first.
-- keys: uptime, events
-- args: leapt_from, notices (profile -> notice)
if tonumber(call('HGET', key.uptime(), 'leapt_from')) ~= args.leapt_from then return end
call('HDEL', key.uptime(), 'leapt_from')
for profile, notice in pairs(args.notices) do announce(profile, notice) end
