-- Lets a run go on once its question has an answer: it is published again, or cancelled if it may not start.
-- uses: end_run

-- `answer` has the fields to set on the question. `refusal` is the run's reason if it ends with that.
local function go_on_after(profile, id, answer, refusal)
  local questions = questions_of(profile, id)
  close_question(profile, id, answer)
  local run = read_run(profile, id)
  if questions[#questions].kind == 'start' and answer.answer ~= 'approved' then
    return end_run(profile, id, run, { status = 'cancelled', reason = refusal })
  end
  call('HDEL', key.run(profile, id), 'reason')
  call('HSET', key.run(profile, id), 'ready_at', now)
  if run.trigger ~= 'chat' then return publish_at(profile, id, now) end
  -- A chat's turn has let other turns pass while it waited, so it lines up again.
  call('SADD', key.turn_jobs(profile), run.job_id)
  lock_or_wait(profile, run.job_id, 'queue', id)
end
