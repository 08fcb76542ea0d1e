-- Makes an uploaded bundle the profile's current one. Drops the files that it does not use, and the memory edits
-- that it already includes.
-- keys: bundles, bundle, bundle_files, memory_edits
-- args: profile, digest, manifest, hashes (a set), memories, written (how many edits `memories` includes)
-- returns: false, with nothing changed, if a file is missing
local files = key.bundle_files(args.profile)
for hash in pairs(args.hashes) do
  if call('HEXISTS', files, hash) == 0 then return false end
end
write(key.bundle(args.profile), { manifest = args.manifest, memories = args.memories })
call('HSET', key.bundles(), args.profile, args.digest)
call('LTRIM', key.memory_edits(args.profile), args.written, -1)
for _, hash in ipairs(call('HKEYS', files)) do
  if not args.hashes[hash] then call('HDEL', files, hash) end
end
return true
