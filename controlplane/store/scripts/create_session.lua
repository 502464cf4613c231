-- Stores a new session and logs its token's fingerprint. A second run changes nothing.
--
-- KEYS[5]  the session's own Hash, should it spill
-- ARGV[5]  its serial
-- ARGV[6]  its end, in Unix milliseconds
-- ARGV[7]  its token's digest
-- ARGV[8]  its claims

local spilled, serial, ends, digest, claims = KEYS[5], ARGV[5], tonumber(ARGV[6]), ARGV[7], ARGV[8]

-- One value over 64 bytes makes Redis convert the whole Hash, at twice the memory.
local PART_SIZE = 64
-- A check reads the subject's whole Hash, so it has to stay small.
local MAX_FIELDS = 48
local MAX_SHED = 100

local fields = { serial, struct.pack(STATE, LIVE, ends, digest) }
for part = 1, math.ceil(#claims / PART_SIZE) do
  table.insert(fields, serial .. string.char(part))
  table.insert(fields, claims:sub((part - 1) * PART_SIZE + 1, part * PART_SIZE))
end

local sessions, used = load(subject)
if sessions[serial] or redis.call('EXISTS', spilled) == 1 then
  return 0
end
append(log, change)

if used + #fields / 2 <= MAX_FIELDS then
  redis.call('HSET', subject, unpack(fields))
  sessions[serial] = { ends = ends }
  expire_after_last(subject, sessions)
  return 0
end

redis.call('HSET', spilled, unpack(fields))
expire(spilled, ends - now)
local over = math.min(redis.call('ZCOUNT', index, '-inf', now - BUFFER_MS), MAX_SHED)
if over > 0 then
  redis.call('ZREMRANGEBYRANK', index, 0, over - 1)
end
redis.call('ZADD', index, ends, serial)
expire(index, redis.call('ZRANGE', index, -1, -1, 'WITHSCORES')[2] - now)
return 0
