-- Ends a bridge's audit, so that any bridge may begin the next one.
-- keys: audit
-- args: bridge, audited_at (absent: the audit has failed for a profile)
if call('HGET', key.audit(), 'bridge') == args.bridge then call('HDEL', key.audit(), 'bridge') end
if args.audited_at then call('HSET', key.audit(), 'audited_at', args.audited_at) end
