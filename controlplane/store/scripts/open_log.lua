-- Makes sure that a log exists, and records that leases are granted from it.
--
-- KEYS[1]  the shard's log
-- KEYS[2]  the shard's leases
-- ARGV[3]  the change that starts a log
-- ARGV[4]  the lease, in milliseconds
-- ARGV[5]  how long revokes must allow for it, in milliseconds

local log, leases = KEYS[1], KEYS[2]
local start, lease, hold_ms = ARGV[3], ARGV[4], tonumber(ARGV[5])

-- With no first entry there would be no telling one empty log from the next.
if redis.call('XLEN', log) == 0 then
  append(log, start)
end
expire(log, LOG_LIFE_MS)

local now = redis_now_ms()
redis.call('ZREMRANGEBYSCORE', leases, '-inf', now - 1)
redis.call('ZADD', leases, 'GT', now + hold_ms, lease)
expire(leases, redis.call('ZRANGE', leases, -1, -1, 'WITHSCORES')[2] - now)
return 0
