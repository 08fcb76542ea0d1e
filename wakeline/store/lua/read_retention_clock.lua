-- keys: uptime
-- returns: {now, trusted}
-- uses: trusted_time
return { now = now, trusted = trusted_time() }
