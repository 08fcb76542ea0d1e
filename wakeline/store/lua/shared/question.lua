-- Keeps the questions of runs. A run's `questions` lists all that it has asked, and only the last can be open.

local function questions_of(profile, id)
  return cjson.decode(call('HGET', key.run(profile, id), 'questions') or '[]')
end

-- Sets fields of a run's last question.
local function change_question(profile, id, changes)
  local questions = questions_of(profile, id)
  for field, value in pairs(changes) do questions[#questions][field] = value end
  call('HSET', key.run(profile, id), 'questions', cjson.encode(questions))
end

-- Has the beat look at a run's open question at this time. The auditor counts the run as late from then.
local function look_at_question_at(profile, id, at)
  call('HSET', key.run(profile, id), 'ready_at', at)
  call('ZADD', key.questions(), at, profile .. '/' .. id)
  notify('beat')
end

-- Stores the answer to a run's open question, so that its job's next question can be asked.
local function close_question(profile, id, answer)
  local name = key.run(profile, id)
  local line = key.question_line(profile, call('HGET', name, 'job_id'))
  answer.answered_at = now
  change_question(profile, id, answer)
  call('HDEL', name, 'asking', 'waiting_for', 'wait_until')
  call('ZREM', key.questions(), profile .. '/' .. id)
  call('LREM', line, 0, id)
  local next_id = call('LINDEX', line, 0)
  if next_id then look_at_question_at(profile, next_id, now) end
end

-- Drops a job's standing approvals, because the job has changed or is gone.
local function drop_standing_approvals(profile, job)
  for subject, approval in pairs(as_table(call('HGETALL', key.standing_approvals(profile)))) do
    if cjson.decode(approval).job_id == job then call('HDEL', key.standing_approvals(profile), subject) end
  end
end
