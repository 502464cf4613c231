-- Records that leases are granted from a shard's log.
--
-- KEYS[1]  the shard's leases
-- ARGV[3]  the lease, in milliseconds
-- ARGV[4]  how long revokes must allow for it, in milliseconds

local leases, now = KEYS[1], redis_now_ms()

redis.call('ZREMRANGEBYSCORE', leases, '-inf', now - 1)
redis.call('ZADD', leases, 'GT', now + tonumber(ARGV[4]), ARGV[3])
expire(leases, redis.call('ZRANGE', leases, -1, -1, 'WITHSCORES')[2] - now)
return 0
