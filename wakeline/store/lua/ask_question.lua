-- Puts a run back to wait for its owner's answer: running -> queued. The beat sends the question.
-- keys: run, questions, question_line, leases, log, overlap_locks, wait_queue, pending, turn_jobs
-- args: profile, run_id, token, question, reason
-- returns: waiting; cancelled; or refused, if the attempt has been taken for lost
-- uses: put_back, end_run
local profile, id = args.profile, args.run_id
local name = key.run(profile, id)
local run = read(name, 'status', 'token', 'job_id', 'cancel', 'put_back_by', 'started_at', 'time_used', 'trigger')
-- The worker has lost the answer to this call, and repeats it.
if run.put_back_by == args.token then return 'waiting' end
if run.cancel then return 'cancelled' end
if run.status ~= 'running' or run.token ~= args.token then return 'refused' end

local questions = questions_of(profile, id)
args.question.asked_at = now
questions[#questions + 1] = args.question
put_back(profile, id, {
  waiting_for = 'approval', reason = args.reason, put_back_by = args.token, asking = 1,
  questions = cjson.encode(questions), time_used = (run.time_used or 0) + math.max(now - run.started_at, 0),
})
call('HDEL', name, 'outage_since')
call('RPUSH', key.question_line(profile, run.job_id), id)
look_at_question_at(profile, id, now)
-- A chat's turn gives up its overlap lock, so that the chat's other messages and wakes need not wait.
if run.trigger == 'chat' then leave_queue(profile, id, read_run(profile, id)) end
return 'waiting'
