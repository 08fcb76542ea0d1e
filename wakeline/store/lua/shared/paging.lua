-- Reads a sorted set in pages. It goes by score, so members that are added or removed meanwhile do not shift the pages.

-- Returns up to `size` members whose score is above `after`, as {member, score, member, score, ...}.
local function page_after(index, after, size)
  return call('ZRANGE', index, '(' .. after, '+inf', 'BYSCORE', 'LIMIT', 0, size, 'WITHSCORES')
end

-- Returns the `after` of the next page, or nil if this page was the last.
local function next_position(page, size)
  if #page == 2 * size then return page[#page] end
  return nil
end
