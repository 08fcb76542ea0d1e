-- Has the beat move a decided run's output into a file, if it may be large enough. `bytes` is the run's field.
local function note_if_large(profile, id, bytes)
  if tonumber(bytes or 0) >= MIN_FILED_BYTES then call('SADD', key.large_outputs(), profile .. '/' .. id) end
end
