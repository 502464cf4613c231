-- Takes, extends or releases a lock. Returns 0 if someone else holds it.
--
-- KEYS[1]  the lock
-- ARGV[1]  the holder's name
-- ARGV[2]  how long to hold it from now, in milliseconds; 0 releases it

redis.call('SET', KEYS[1], ARGV[1], 'NX')
if redis.call('GET', KEYS[1]) ~= ARGV[1] then
  return 0
end
return redis.call('PEXPIRE', KEYS[1], ARGV[2])
