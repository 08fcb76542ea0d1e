-- Returns the name under which `job_runs` lists a run. A job's tries have a list of their own, so that nothing which
-- reads the job's history takes a try for a real run, and so that retention drops no real run to make room for one.
local function history_of(run)
  if run.is_try then return run.job_id .. '/tries' end
  return run.job_id
end
