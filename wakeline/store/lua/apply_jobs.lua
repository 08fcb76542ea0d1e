-- Saves and removes several jobs in one step. If any of them has changed since the caller read it, nothing is written.
-- keys: those of save_job.lua and remove_job.lua
-- args: profile, saves and removals (the args of those two scripts, for each job), applied_from
-- returns: `stale`, the ids of the jobs that have changed; or {cycle: job ids} if the jobs would close one
-- calls: save_job, remove_job
local all, stale = args, {}
for _, each in ipairs(all.saves) do
  local revision = call('HGET', key.job(all.profile, each.id), 'revision')
  if tonumber(revision or 0) ~= each.revision then stale[#stale + 1] = each.id end
end
-- A job that is to be removed may have fired meanwhile, but it must still be the file's own.
for _, each in ipairs(all.removals) do
  local job = read(key.job(all.profile, each.id), 'applied_from', 'source')
  if job.applied_from ~= all.applied_from or job.source then stale[#stale + 1] = each.id end
end
if #stale > 0 then return { stale = stale } end

-- All links are moved first, since a cycle may exist between two saves that is gone after the last.
local old_links, new_links = {}, {}
for _, each in ipairs(all.removals) do old_links[each.id] = policy_of(key.job(all.profile, each.id)).after end
for _, each in ipairs(all.saves) do
  old_links[each.id] = policy_of(key.job(all.profile, each.id)).after
  new_links[each.id] = policy_in(each.fields.policy).after
end
local function change_links(command, links)
  for id, earlier_ids in pairs(links) do
    for _, earlier_id in ipairs(earlier_ids) do call(command, key.later_jobs(all.profile, earlier_id), id) end
  end
end
change_links('SREM', old_links)
change_links('SADD', new_links)
for id, earlier_ids in pairs(new_links) do
  local cycle = cycle_through(all.profile, id, earlier_ids)
  if cycle then
    change_links('SREM', new_links)
    change_links('SADD', old_links)
    return { cycle = cycle }
  end
end

for _, each in ipairs(all.removals) do
  args = each
  remove_job()
end
for _, each in ipairs(all.saves) do
  args = each
  save_job()
end
return { stale = stale }
