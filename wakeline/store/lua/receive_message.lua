-- Takes a person's message, once: notes the activity, and queues its turn or only transcribes it.
-- keys: heard, profiles, turn_jobs, conversation, transcript, listeners, job, due, run and its indexes, overlap_locks, wait_queue, pending
-- args: profile, message, talk, room, name, text, run, job: {id, job, policy} (absent: nobody asked us)
-- returns: whether it was new
-- uses: new_run, transcript
local REMEMBER = 30 * 86400
local profile = args.profile
if not call('SET', key.heard(profile, args.message), 1, 'NX', 'EX', REMEMBER) then return false end
call('SADD', key.profiles(), profile)
write_conversation(profile, args.talk, { active_at = now, room = args.room })

for _, id in ipairs(call('SMEMBERS', key.listeners(profile, 'silence:' .. args.talk))) do
  make_due(profile, id, now + policy_of(key.job(profile, id)).silence)
end
if args.job then
  add_run(profile, args.job, args.run, { status = 'queued', trigger = 'chat', scheduled_at = now, sender = args.name })
  call('SADD', key.turn_jobs(profile), args.job.id)
  admit(profile, args.job.id, 'queue', args.run)
else
  transcribe(profile, args.talk, 'user', args.text, args.name)
end
return true
