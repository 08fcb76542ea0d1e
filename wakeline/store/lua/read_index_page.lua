-- The members of an index that follow a given one. If that one has gone or moved, its score stands for it:
-- members that share the score then come again, and none is left out.
-- keys: the index
-- args: index, newest_first, limit, after: {score, member}
-- returns: [member, score, ...]
local index, after, start = args.index, args.after, 0
if after and tonumber(call('ZSCORE', index, after.member)) == tonumber(after.score) then
  start = call(args.newest_first and 'ZREVRANK' or 'ZRANK', index, after.member) + 1
elseif after and args.newest_first then
  start = call('ZCOUNT', index, '(' .. after.score, '+inf')
elseif after then
  start = call('ZCOUNT', index, '-inf', '(' .. after.score)
end
return call(args.newest_first and 'ZREVRANGE' or 'ZRANGE', index, start, start + args.limit - 1, 'WITHSCORES')
