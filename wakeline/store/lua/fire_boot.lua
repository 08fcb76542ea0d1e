-- Fires the @reboot jobs of some queues, once per boot of a machine.
-- keys: boot_jobs, job, run and its indexes, overlap_locks, wait_queue, pending
-- args: machine, boot, uptime, queues, seed (for run ids)
-- returns: the ids of the runs
-- uses: new_run
local ids, boot_field, booted_at = {}, 'boot:' .. args.machine, now - args.uptime
for _, reference in ipairs(call('SMEMBERS', key.boot_jobs())) do
  local profile, id = split(reference)
  local name = key.job(profile, id)
  local job = read(name, 'job', 'policy', 'state', 'scheduled_since', boot_field)
  local is_new_boot = job.state == 'scheduled' and job[boot_field] ~= args.boot
  if is_new_boot and args.queues[policy_in(job.policy).broker_queue] then
    write(name, { [boot_field] = args.boot, revision = call('INCR', key.order()) })
    -- A job that was made or resumed since the boot waits for the next one.
    if tonumber(job.scheduled_since) < booted_at then
      job.id = id
      local run_id = string.sub(redis.sha1hex(args.seed .. reference), 1, 16)
      ids[#ids + 1] = run_id
      fire_slot(profile, job, run_id, now, 'boot', true)
    end
  end
end
return ids
