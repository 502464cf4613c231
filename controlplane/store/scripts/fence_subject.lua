-- Withdraws a subject's unused authorization codes, and may block its logins.
--
-- KEYS[1]  the subject's standing
-- KEYS[2]  the shard's counters
-- ARGV[3]  the time, in Unix milliseconds
-- ARGV[4]  how long a code lasts, in milliseconds
-- ARGV[5]  how long to block, in milliseconds, or 0

local standing, now, code_ms, block_ms = KEYS[1], tonumber(ARGV[3]), tonumber(ARGV[4]), tonumber(ARGV[5])

redis.call('HSET', standing, 'fence', next_birth(KEYS[2]))
if block_ms > 0 and now + block_ms > tonumber(redis.call('HGET', standing, 'blocked') or 0) then
  redis.call('HSET', standing, 'blocked', now + block_ms)
end
extend(standing, math.max(code_ms, block_ms))
return 0
