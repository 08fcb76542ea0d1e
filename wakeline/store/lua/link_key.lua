-- Returns the key that signs links to files. The first caller's key is the one that stays.
-- keys: link_key
-- args: fresh (a random key)
call('SET', key.link_key(), args.fresh, 'NX')
return call('GET', key.link_key())
