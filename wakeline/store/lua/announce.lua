-- Adds a notice to the stream of events, for the bridge to send.
-- keys: events
-- args: profile, notice
announce(args.profile, args.notice)
