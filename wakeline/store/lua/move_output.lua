-- Replaces a run's output by excerpts, now that a file holds it. Without `file`, the output stays as it is.
-- keys: run, log, large_outputs
-- args: profile, run_id, status (the one with which the output was read), file, excerpts: {stdout, stderr, output}
local profile, id = args.profile, args.run_id
local name = key.run(profile, id)
local run = read(name, 'status', 'decided', 'logs', 'output_file')
if run.decided and not run.output_file then
  -- A lost run's late result has come and been decided meanwhile, so the beat must read the run again.
  if run.status ~= args.status then return false end
  if args.file then
    for field, excerpt in pairs(args.excerpts) do
      if call('HEXISTS', name, field) == 1 then call('HSET', name, field, excerpt) end
    end
    call('HSET', name, 'output_file', args.file)
    -- Whoever still follows the run reads its log.
    if run.logs then call('DEL', key.log(profile, id)) end
  end
end
call('SREM', key.large_outputs(), profile .. '/' .. id)
return true
