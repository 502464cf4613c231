-- Denies the outside tokens that have a mark and were issued no later than a cutoff. An
-- entry is never lowered or shortened. Returns 1 if the cutoff rose, and the longest lease.
--
-- KEYS[1]  the shard's log
-- KEYS[2]  the shard's leases
-- KEYS[3]  the deny entry
-- ARGV[3]  the change to log
-- ARGV[4]  the cutoff, in Unix seconds
-- ARGV[5]  how long the entry must last, in milliseconds
-- ARGV[6]  1 for a provider's notice. Its cutoff is by the clock that dated the tokens,
--          and anyone may replay it, so it is logged only if it is news.

local entry, cutoff, notice = KEYS[3], tonumber(ARGV[4]), ARGV[6] == '1'

local stored = redis.call('HMGET', entry, 'cutoff', 'ahead')
local before = tonumber(stored[1]) or 0
if not notice then
  cutoff = math.max(cutoff, tonumber(stored[2]) or 0)
end

if cutoff > before or not notice then
  append(KEYS[1], ARGV[3] .. ending_cutoff(cutoff))
  redis.call('HSET', entry, 'cutoff', string.format('%d', math.max(cutoff, before)))
end
extend(entry, tonumber(ARGV[5])) -- a session that was denied here may have had new tokens since
return { cutoff > before and 1 or 0, longest_lease_ms(KEYS[2]) }
