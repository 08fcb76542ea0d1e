-- Collects the new items that a watcher has found, and hands them to its next run.
-- An item is one string: a line for people to read, a newline, and then the item in JSON.
-- uses: change

-- While this much waits for a run, no more is taken. The checks then fail, and find the same items again later.
local MAX_WAITING_BYTES = 20 * 1024 * 1024

local function has_room_for_items(profile, id)
  return tonumber(call('HGET', key.job(profile, id), 'item_bytes') or 0) < MAX_WAITING_BYTES
end

local function add_items(profile, id, items)
  local name, bytes = key.job(profile, id), 0
  for _, item in ipairs(items) do
    call('RPUSH', key.new_items(profile, id), item)
    bytes = bytes + #item
  end
  call('HINCRBY', name, 'item_bytes', bytes)
  if call('HEXISTS', name, 'next_run_at') == 0 then make_due(profile, id, now) end
end

local function forget_items(profile, id)
  call('DEL', key.new_items(profile, id))
  call('HDEL', key.job(profile, id), 'item_bytes')
end

-- Moves the job's items to a new run. Adds their number, and the first of their lines, to the run's `fields`.
local function take_items(profile, id, run_id, fields)
  local waiting = key.new_items(profile, id)
  local count = call('LLEN', waiting)
  if count == 0 then return end
  local lines = {}
  for i, item in ipairs(call('LRANGE', waiting, 0, MAX_LINES - 1)) do
    lines[i] = shortened(string.match(item, '^[^\n]*'), MAX_LINE_LENGTH) .. '\n'
  end
  if count > #lines then lines[#lines + 1] = '(and ' .. (count - #lines) .. " more, in the run's payload.json)\n" end
  fields.change, fields.item_count = table.concat(lines) .. (fields.change or ''), count
  call('RENAME', waiting, key.run_items(profile, run_id))
  forget_items(profile, id)
end
