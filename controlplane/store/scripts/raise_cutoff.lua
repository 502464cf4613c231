-- Ends a shard's sessions, or one client's among them, without visiting any.
-- Returns the longest lease.
--
-- KEYS[1]  the shard's log
-- KEYS[2]  the shard's leases
-- KEYS[3]  the shard's counters
-- ARGV[3]  the change to log
-- ARGV[4]  the name of the cutoff

local counters = KEYS[3]

local born = next_birth(counters)
append(KEYS[1], ARGV[3] .. ending_birth(born))
-- An edition must never come back: the nonce does in a retry, and the count after a flush.
redis.call('HSET', counters, ARGV[4], born, 'edition', nonce .. born)
return longest_lease_ms(KEYS[2])
