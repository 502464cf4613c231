-- Returns the namespace's format version, setting it if there is none.
--
-- KEYS[1]  the version
-- ARGV[1]  this release's version

redis.call('SET', KEYS[1], ARGV[1], 'NX')
return redis.call('GET', KEYS[1])
