-- Spends a button, and queues the run of its slash command, in one step. So a press counts once.
-- keys: offer, profiles, turn_jobs, run and its indexes, overlap_locks, wait_queue, pending
-- args: profile, message, position, button (its id), final, name, platform_id, run, job: {id, job, policy}
-- returns: whether the press counted
-- uses: new_run
local profile = args.profile
local name = key.offer(profile, args.message)
local state = read(name, 'offer', 'closed')
if not state.offer or state.closed then return false end
if call('HSETNX', name, 'pressed:' .. args.position, args.name) == 0 then return false end
call('HSET', name, 'platform_id', args.platform_id)
if args.final then call('HSET', name, 'closed', 1) end

call('SADD', key.profiles(), profile)
add_run(profile, args.job, args.run, {
  status = 'queued', trigger = 'chat', scheduled_at = now, sender = args.name, button = args.button,
})
call('SADD', key.turn_jobs(profile), args.job.id)
lock_or_wait(profile, args.job.id, 'queue', args.run)
return true
