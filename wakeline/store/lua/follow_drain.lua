-- Tells a worker whether it is drained. A drain is stored under the worker's stable id, which survives restarts,
-- so a worker that replaces a drained one takes the drain over.
-- keys: drained
-- args: stable_id, worker
-- returns: whether the worker is drained
local drained_worker = call('HGET', key.drained(), args.stable_id)
if not drained_worker then return false end
if drained_worker ~= args.worker then call('HSET', key.drained(), args.stable_id, args.worker) end
return true
