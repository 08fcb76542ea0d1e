-- Takes a person's message, unless it was taken before. It notes the activity and restarts the chat's silence
-- watchers. Then it queues a turn that answers the message, or only adds the message to the transcript.
-- keys: received, profiles, turn_jobs, conversation, transcript, listeners, job, due, run and its indexes,
--       overlap_locks, wait_queue, pending, downloads
-- args: profile, message, conversation, room, name, text, run, replies_to, thread_start, extras, has_files,
--       version (a digest of its text), original (for an edit, the message that was edited),
--       job: {id, job, policy} (absent: it needs no answer)
-- returns: whether it was new
-- uses: new_run, transcript
local REMEMBER_SECONDS = 30 * 86400
local profile = args.profile
-- Platforms also report it as an edit when a link gets its preview, or somebody reacts.
if args.original and call('GET', key.received(profile, args.original)) == args.version then return false end
if not call('SET', key.received(profile, args.message), args.version, 'NX', 'EX', REMEMBER_SECONDS) then
  return false
end
call('SADD', key.profiles(), profile)
write_conversation(profile, args.conversation, { active_at = now, room = args.room })

for _, id in ipairs(call('SMEMBERS', key.listeners(profile, 'silence:' .. args.conversation))) do
  make_due(profile, id, now + policy_of(key.job(profile, id)).silence)
end
if args.job then
  add_run(profile, args.job, args.run, {
    status = 'queued', trigger = 'chat', scheduled_at = now, sender = args.name,
    replies_to = args.replies_to, thread_start = args.thread_start, extras = args.extras,
  })
  if args.has_files then
    write(key.run(profile, args.run), { downloading = 1, waiting_for = 'files', reason = 'they are being downloaded' })
    call('ZADD', key.downloads(), now, profile .. '/' .. args.run)
    notify('downloads')
  end
  call('SADD', key.turn_jobs(profile), args.job.id)
  lock_or_wait(profile, args.job.id, 'queue', args.run)
else
  transcribe(profile, args.conversation, 'user', args.text, args.name)
end
return true
