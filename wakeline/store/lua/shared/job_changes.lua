-- Keeps the changes to a job. Each is a JSON object, whose fields hash_fields.py describes under CHANGE.
-- A change holds only the definition that it replaced. The one that it made is in the next edit, or in the job itself.
-- Changes of state are counted apart, so that a pause every night cannot push the edits out.
local MAX_EDITS, MAX_STATE_CHANGES = 50, 20

-- Returns what a change compares, or nil if there is no such job.
local function version_of(profile, id)
  local version = read(key.job(profile, id), 'job', 'state', 'pause', 'paused_reason', 'source', 'muted_until')
  if next(version) then return version end
end

local function last_change_number(name)
  return tonumber(call('ZRANGE', name, -1, -1, 'WITHSCORES')[2] or 0)
end

-- Call it after the job has been written. `before` is what version_of returned before that, and `change` has the
-- author. If the job is as it was, nothing is kept.
local function keep_change(profile, id, before, change)
  local after = version_of(profile, id)
  local edits, state_changes = key.job_edits(profile, id), key.job_state_changes(profile, id)
  local name, limit = edits, MAX_EDITS
  if before and after and before.job == after.job and before.source == after.source then
    local same_pause = before.pause == after.pause and before.paused_reason == after.paused_reason
    if before.state == after.state and same_pause and before.muted_until == after.muted_until then return end
    name, limit, before.job = state_changes, MAX_STATE_CHANGES, nil
  end
  if after then after.job = nil end
  change.before, change.after, change.at = before, after, now
  local number = math.max(last_change_number(edits), last_change_number(state_changes)) + 1
  change.number = number
  call('ZADD', name, number, cjson.encode(change))
  call('ZREMRANGEBYRANK', name, 0, -limit - 1)
end
