-- keys: audit
-- args: bridge, complete (every profile has been audited)
if call('HGET', key.audit(), 'bridge') == args.bridge then call('HDEL', key.audit(), 'bridge') end
if args.complete then call('HSET', key.audit(), 'ended_at', now) end
