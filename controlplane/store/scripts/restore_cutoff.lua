-- Raises a cutoff to where it once stood, if Redis has lost that.
--
-- KEYS[1]  the shard's counters
-- ARGV[3]  the name of the cutoff
-- ARGV[4]  its birth

local counters, name, birth = KEYS[1], ARGV[3], tonumber(ARGV[4])

if birth > tonumber(redis.call('HGET', counters, name) or 0) then
  redis.call('HSET', counters, name, birth, 'edition', nonce .. next_birth(counters, birth))
end
return 0
