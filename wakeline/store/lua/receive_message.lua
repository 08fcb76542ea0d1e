-- Takes a person's message, unless it was taken before. It notes the activity and restarts the chat's silence
-- watchers. Then it queues a turn that answers the message, or only adds the message to the transcript.
-- keys: received, profiles, turn_jobs, conversation, transcript, listeners, job, due, run and its indexes,
--       overlap_locks, wait_queue, pending
-- args: profile, message, conversation, room, name, text, run, replies_to, thread_start,
--       job: {id, job, policy} (absent: it needs no answer)
-- returns: whether it was new
-- uses: new_run, transcript
local REMEMBER_SECONDS = 30 * 86400
local profile = args.profile
if not call('SET', key.received(profile, args.message), 1, 'NX', 'EX', REMEMBER_SECONDS) then return false end
call('SADD', key.profiles(), profile)
write_conversation(profile, args.conversation, { active_at = now, room = args.room })

for _, id in ipairs(call('SMEMBERS', key.listeners(profile, 'silence:' .. args.conversation))) do
  make_due(profile, id, now + policy_of(key.job(profile, id)).silence)
end
if args.job then
  add_run(profile, args.job, args.run, {
    status = 'queued', trigger = 'chat', scheduled_at = now, sender = args.name,
    replies_to = args.replies_to, thread_start = args.thread_start,
  })
  call('SADD', key.turn_jobs(profile), args.job.id)
  lock_or_wait(profile, args.job.id, 'queue', args.run)
else
  transcribe(profile, args.conversation, 'user', args.text, args.name)
end
return true
