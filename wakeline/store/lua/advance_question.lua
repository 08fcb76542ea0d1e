-- The beat's look at an open question: sends it, lets it wait for its turn, or takes the lack of an answer for a no.
-- keys: run, questions, question_line, events, and all that finish writes
-- args: profile, run_id, question_id, timeout, quiet_until (the end of the quiet hours, if it is within them),
--       notice (the question as a message), expiry_notice, refusal (the run's reason if it is cancelled)
-- uses: answer
local profile, id = args.profile, args.run_id
local run = read(key.run(profile, id), 'asking', 'job_id')
if not run.asking then return call('ZREM', key.questions(), profile .. '/' .. id) end
local questions = questions_of(profile, id)
local question = questions[#questions]
if question.id ~= args.question_id then return end

local is_first = call('LINDEX', key.question_line(profile, run.job_id), 0) == id
if is_first and not question.sent_at then
  if args.quiet_until then return look_at_question_at(profile, id, args.quiet_until) end
  question.expires_at = now + args.timeout
  change_question(profile, id, { sent_at = now, expires_at = question.expires_at })
  call('HSET', key.run(profile, id), 'wait_until', question.expires_at)
  if args.notice then announce(profile, args.notice) end
end

-- A question that never gets its turn expires too, or a job with `overlap: allow` would pile them up without end.
local expires_at = question.expires_at or question.asked_at + args.timeout
if now < expires_at then return look_at_question_at(profile, id, expires_at) end
if question.sent_at and args.expiry_notice then announce(profile, args.expiry_notice) end
go_on_after(profile, id, { answer = 'expired' }, args.refusal)
