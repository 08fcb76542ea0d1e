-- Reads the members of an index that follow a given one. If that one has gone or moved, the page starts at its old
-- score. Members that share the score may then come twice, but none is left out.
-- keys: the index
-- args: index, newest_first, limit, after: {score, member}
-- returns: [member, score, ...]
local index, after = args.index, args.after
local rank_command, range_command = 'ZRANK', 'ZRANGE'
if args.newest_first then rank_command, range_command = 'ZREVRANK', 'ZREVRANGE' end

local start
if not after then
  start = 0
elseif tonumber(call('ZSCORE', index, after.member)) == tonumber(after.score) then
  start = call(rank_command, index, after.member) + 1
elseif args.newest_first then
  start = call('ZCOUNT', index, '(' .. after.score, '+inf')
else
  start = call('ZCOUNT', index, '-inf', '(' .. after.score)
end
return call(range_command, index, start, start + args.limit - 1, 'WITHSCORES')
