-- Migrates one page of a profile's jobs, and their unfinished runs, from format 1 to 2. It is safe to repeat.
-- keys: jobs, job, job_runs, run, overlap_locks, wait_queue, unchecked_chats
-- args: profile, after (the position of the last job of the page before)
-- returns: the position to go on after, or false after the last page
-- uses: migrate_1, paging
local STEP, RUNS_LOOKED_AT = 200, 100
local profile = args.profile

-- Format 1 kept no time of the last success on the job, so it is taken from the history.
local function note_last_success(job)
  for _, id in ipairs(call('ZRANGE', key.job_runs(profile, job), 0, RUNS_LOOKED_AT - 1, 'REV')) do
    local run = read(key.run(profile, id), 'status', 'finished_at')
    if run.status == 'succeeded' then
      return call('HSETNX', key.job(profile, job), 'last_success_at', run.finished_at)
    end
  end
end

-- Format 1 took a chat's name and its id for two chats, so a bridge is asked to look up the chat of each wake.
local function note_chat(job)
  local is_readable, definition = pcall(cjson.decode, call('HGET', key.job(profile, job), 'job'))
  if is_readable and type(definition.chat) == 'string' then
    call('SADD', key.unchecked_chats(profile), definition.chat)
  end
end

local page = page_after(key.jobs(profile), args.after, STEP)
for i = 1, #page, 2 do
  migrate_policy(key.job(profile, page[i]))
  migrate_unfinished_runs(profile, page[i])
  note_last_success(page[i])
  note_chat(page[i])
end
return next_position(page, STEP)
