-- Takes one step of a scan. SCAN frees the matching keys that are past their TTL, and returns
-- the rest. Nothing else runs meanwhile, so Redis's count of expired keys rises by just those.
-- Returns the next cursor, the keys, and how many were freed, or -1 if INFO is refused.
--
-- ARGV[1]  the cursor
-- ARGV[2]  the pattern
-- ARGV[3]  about how many keys to visit

local function expired_keys()
  local stats = redis.pcall('INFO', 'stats')
  return type(stats) == 'string' and stats:match('\nexpired_keys:(%d+)')
end

local before = expired_keys()
local step = redis.call('SCAN', ARGV[1], 'MATCH', ARGV[2], 'COUNT', ARGV[3])
return { step[1], step[2], before and expired_keys() - before or -1 }
