-- Reads Redis's time, and the time by which retention measures ages.
-- keys: uptime
-- returns: {now, trusted}
-- uses: trusted_time
return { now = now, trusted = trusted_time() }
