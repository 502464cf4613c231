-- Replaces the report of the last sweep of the keyspace.
--
-- KEYS[1]  the report
-- ARGV[3]  its text
-- ARGV[4]  its validity, in milliseconds

redis.call('SET', KEYS[1], ARGV[3])
expire(KEYS[1], tonumber(ARGV[4]))
return 0
