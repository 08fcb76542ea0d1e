-- Adds to a run's live output. Only the newest chunks are kept; the run's result will hold the start as well.
local MAX_CHUNKS = 200

local function add_chunks(profile, id, attempt, chunks)
  for _, chunk in ipairs(chunks) do
    call('XADD', key.log(profile, id), 'MAXLEN', MAX_CHUNKS, '*',
      'attempt', attempt, 'stream', chunk.stream, 'text', chunk.text)
  end
end
