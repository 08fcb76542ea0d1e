-- Releases the held messages whose time has come. The results that were held for a digest leave as one message for
-- each target: the first result's message becomes the digest, and takes the others in.
-- uses: message

-- What does not fit into one digest begins another.
local MAX_RESULTS, MAX_DIGEST_BYTES = 500, 256 * 1024
local KEEP_QUIET_JOBS = 3 * 86400000
-- A bridge whose oldest undecided event is older than this is catching up, as after downtime.
local BEHIND = 10000

-- Notes that a job of the digest has run without a message, or has failed. `note` is {target, job, digest_at}.
local function note_quiet_job(profile, note)
  local name = key.quiet_jobs(profile, note.target)
  if not note.digest_at then return call('ZREM', name, note.job) end
  call('ZREMRANGEBYSCORE', name, '-inf', now - KEEP_QUIET_JOBS)
  call('ZADD', name, note.digest_at, note.job)
  call('PEXPIRE', name, KEEP_QUIET_JOBS)
end

-- Whether results that belong in a digest of this time may still be undecided.
local function digest_must_wait(digest_at)
  local event = call('XRANGE', key.events(), '-', '+', 'COUNT', 1)[1]
  if not event then return false end
  return tonumber(as_table(event[2]).at or 0) < math.max(digest_at, now - BEHIND)
end

-- Makes a run's delivery point to the message that will now carry its text.
local function redirect_deliveries(profile, member, from, to)
  local run = key.run(profile, member.run_id)
  local deliveries = read_list(run, 'deliveries')
  for _, delivery in ipairs(deliveries) do
    if delivery.message_id == from then
      delivery.message_id = to
      call('HSET', run, 'deliveries', cjson.encode(deliveries))
    end
  end
end

local function merge_results(profile, ids)
  local sections, members, marks = {}, {}, {}
  for i, id in ipairs(ids) do
    local name = key.message(profile, id)
    sections[i], members[i] = call('HGET', name, 'content'), read_list(name, 'members')[1]
    for _, mark in ipairs(read_list(name, 'marks')) do marks[#marks + 1] = mark end
    if i > 1 then
      redirect_deliveries(profile, members[i], id, ids[1])
      call('ZREM', key.held(), held_member(profile, id))
      call('ZREM', key.outbox(profile), id)
      call('DEL', name)
    end
  end
  local first, joined = key.message(profile, ids[1]), '[' .. table.concat(sections, ',') .. ']'
  write(first, { sections = joined, members = cjson.encode(members), marks = cjson.encode(marks) })
end

-- Counts the jobs that ran quietly for this digest and have no result in it. The next digest counts afresh.
local function take_quiet_count(due)
  local name, count = key.quiet_jobs(due.profile, due.target), 0
  -- A job whose digest was due before the first of these results came ran in an earlier period, which sent nothing.
  for _, job in ipairs(call('ZRANGE', name, '(' .. due.since, '+inf', 'BYSCORE')) do
    if not due.jobs[job] then count = count + 1 end
  end
  call('DEL', name)
  return count
end

-- Merges one target's due results. Returns the ids of the digests that they make.
local function make_digests(due)
  local batches, bytes = { {} }, 0
  for _, id in ipairs(due.ids) do
    local size, batch = call('HSTRLEN', key.message(due.profile, id), 'content'), batches[#batches]
    if #batch == MAX_RESULTS or (#batch > 0 and bytes + size > MAX_DIGEST_BYTES) then
      batch, bytes = {}, 0
      batches[#batches + 1] = batch
    end
    batch[#batch + 1], bytes = id, bytes + size
  end
  local ids = {}
  for i, batch in ipairs(batches) do
    merge_results(due.profile, batch)
    ids[i] = batch[1]
  end
  write(key.message(due.profile, ids[#ids]), { quiet_jobs = take_quiet_count(due) })
  return ids
end

local function release(profile, id)
  enqueue(profile, id)
  set_deliveries(profile, id, 'pending')
end

-- Moves the held messages whose time has come into their chats' lines. The digests go after the others.
local function release_held()
  local due_by_target = {}
  for _, member in ipairs(due_members(key.held(), -1)) do
    local profile, id = string.match(member, '^%d+/([^/]+)/(.+)$')
    local message = read(key.message(profile, id), 'reason', 'digest_target', 'digest_at', 'result_at', 'members')
    if message.reason == 'digest' then
      local reference = profile .. '/' .. message.digest_target
      local due = due_by_target[reference]
        or { profile = profile, target = message.digest_target, ids = {}, order = {}, jobs = {}, at = 0 }
      due.ids[#due.ids + 1], due.order[id] = id, member
      due.jobs[cjson.decode(message.members)[1].job_id] = true
      due.since, due.at = earlier(due.since, tonumber(message.result_at)), math.max(due.at, message.digest_at)
      due_by_target[reference] = due
    else
      release(profile, id)
    end
  end
  for _, due in pairs(due_by_target) do
    if not digest_must_wait(due.at) then
      table.sort(due.ids, function(a, b) return due.order[a] < due.order[b] end)
      for _, id in ipairs(make_digests(due)) do release(due.profile, id) end
    end
  end
end
