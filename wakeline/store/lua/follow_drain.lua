-- A drain belongs to a seat, so the worker that replaces a drained one is drained too.
-- keys: drained
-- args: seat, worker
-- returns: whether the seat is drained
local holder = call('HGET', key.drained(), args.seat)
if holder and holder ~= args.worker then call('HSET', key.drained(), args.seat, args.worker) end
return holder ~= false
