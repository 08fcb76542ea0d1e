-- One worker at a time checks a queue's watchers.
-- keys: watch_lease, watch_version
-- args: worker, queues, release (give the leases up instead)
-- returns: {queues: those that it holds, version}
local held, version = {}, call('GET', key.watch_version()) or '0'
for _, queue in ipairs(args.queues) do
  local name = key.watch_lease(queue)
  local lease = read(name, 'worker', 'ends', 'term')
  local mine = lease.worker == args.worker
  if args.release then
    -- The auditor counts from `ends` for how long nobody has checked.
    if mine then write(name, { worker = '', ends = now }) end
  elseif mine or not lease_holds(lease.ends) then
    -- Each write costs an fsync, so a lease is renewed only when a third of it has gone.
    if not mine or not lease_holds(lease.ends) or lease.ends - now < LEASE * 2 / 3 then
      lease.term = mine and lease.term or call('INCR', key.order())
      write(name, { worker = args.worker, ends = now + LEASE, term = lease.term })
      call('EXPIRE', name, 86400)
    end
    held[#held + 1] = queue
    version = version .. '/' .. lease.term
  end
end
return { queues = held, version = version }
