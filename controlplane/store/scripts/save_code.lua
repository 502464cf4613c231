-- Stores an authorization code's grant after a birth number, which later revocations
-- are compared with and which spending it sets to zero. Returns 0 if the subject is blocked.
--
-- KEYS[1]  the code
-- KEYS[2]  the subject's standing
-- KEYS[3]  the shard's counters
-- ARGV[3]  the time, in Unix milliseconds
-- ARGV[4]  the grant
-- ARGV[5]  how long to remember it, in milliseconds

if tonumber(redis.call('HGET', KEYS[2], 'blocked') or 0) > tonumber(ARGV[3]) then
  return 0
end
local made = struct.pack('>I6', next_birth(KEYS[3]))
redis.call('SET', KEYS[1], made .. ARGV[4], 'NX', 'PX', ttl_ms(tonumber(ARGV[5]), fraction))
return 1
