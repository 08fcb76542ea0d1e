-- Stores the first answer to a question, and lets its run go on.
-- keys: run, job, questions, question_line, standing_approvals, and all that finish writes
-- args: profile, run_id, question_id, answer: {answer, always, reply, answered_by}, refusal (the run's reason if it is
--       cancelled), standing (for Always: the `StandingApproval`)
-- returns: whether the answer counts
-- uses: answer
local profile, id = args.profile, args.run_id
local run = read(key.run(profile, id), 'asking', 'job_id', 'job', 'trigger')
local questions = questions_of(profile, id)
local question = questions[#questions]
if not run.asking or question.id ~= args.question_id then return false end
-- Its time is up, although no beat has noted that yet.
if question.expires_at and now >= question.expires_at then return false end

-- If the job has changed since the question, the run asks again, and this approval could never be used.
local is_same_job = run.trigger == 'chat' or run.job == call('HGET', key.job(profile, run.job_id), 'job')
if args.standing and is_same_job then
  call('HSET', key.standing_approvals(profile), question.subject, args.standing)
end
go_on_after(profile, id, args.answer, args.refusal)
return true
