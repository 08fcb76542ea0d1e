-- Raises a named event, which makes the jobs that wait for it due.
-- keys: listeners, job, run, due, events
-- args: profile, name, lines, run (the run that raises it, if any)
-- returns: how many jobs it made due
-- uses: change
return raise_event(args.profile, args.name, args.lines, args.run)
