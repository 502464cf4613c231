-- Makes sure that a log exists.
--
-- KEYS[1]  the shard's log
-- ARGV[3]  the change that starts a log

-- With no first entry there would be no telling one empty log from the next.
if redis.call('XLEN', KEYS[1]) == 0 then
  append(KEYS[1], ARGV[3])
end
expire(KEYS[1], LOG_LIFE_MS)
return 0
