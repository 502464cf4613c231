-- Adds to the list of recent revocations, and drops its oldest.
--
-- KEYS[1]    the list
-- ARGV[3]    its greatest length
-- ARGV[4]    its validity, in milliseconds
-- ARGV[5...] the entries

local excess = redis.call('RPUSH', KEYS[1], unpack(ARGV, 5)) - tonumber(ARGV[3])
if excess > 0 then
  redis.call('LPOP', KEYS[1], excess)
end
expire(KEYS[1], tonumber(ARGV[4]))
return 0
