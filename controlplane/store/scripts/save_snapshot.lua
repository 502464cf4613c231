-- Replaces the Bloom snapshot.
--
-- KEYS[1]  the snapshot's Hash
-- ARGV[3]  its description
-- ARGV[4]  its bytes
-- ARGV[5]  its validity, in milliseconds

redis.call('HSET', KEYS[1], 'info', ARGV[3], 'bytes', ARGV[4])
expire(KEYS[1], tonumber(ARGV[5]))
return 0
