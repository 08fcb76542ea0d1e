-- Takes, renews or releases a worker's leases on the watchers of some queues. Only a lease's holder checks them.
-- keys: watch_lease, watch_version
-- args: worker, queues, release (give the leases up instead)
-- returns: {queues: those that it holds, version: changes whenever the worker must read its watchers again}
local held, version = {}, call('GET', key.watch_version()) or '0'
for _, queue in ipairs(args.queues) do
  local name = key.watch_lease(queue)
  local lease = read(name, 'worker', 'ends', 'term')
  local mine = lease.worker == args.worker
  if args.release then
    -- The lease is ended and not deleted, because the auditor counts from `ends` how long nobody has checked.
    if mine then write(name, { worker = '', ends = now }) end
  elseif mine or not lease_holds(lease.ends) then
    -- Each write costs an fsync, so a lease is renewed only when a third of it has gone.
    if not mine or not lease_holds(lease.ends) or lease.ends - now < LEASE * 2 / 3 then
      if not (mine and lease.term) then lease.term = call('INCR', key.order()) end
      write(name, { worker = args.worker, ends = now + LEASE, term = lease.term })
      call('EXPIRE', name, 86400)
    end
    held[#held + 1] = queue
    version = version .. '/' .. lease.term
  end
end
return { queues = held, version = version }
