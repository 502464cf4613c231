-- Shared by the scripts that set a TTL or touch a log.
--
-- ARGV[1]  random bytes, for the link of a log entry
-- ARGV[2]  a random fraction, for jitter

local nonce, fraction = ARGV[1], tonumber(ARGV[2])

local LOG_LIFE_MS = 24 * 3600 * 1000
-- Constant arguments on busy paths are text, as Redis is slow to format a number.
local LOG_LENGTH = '32768'

local function expire(key, validity_ms)
  redis.call('PEXPIRE', key, ttl_ms(validity_ms, fraction))
end

-- For a key that other data shares.
local function extend(key, validity_ms)
  if redis.call('PTTL', key) < validity_ms + BUFFER_MS then
    expire(key, validity_ms)
  end
end

-- An entry's link is a hash of the entry before it and a nonce. Two logs with the
-- same link at the same place therefore have the same past, even after a flush or
-- a rollback has reused the ids.
local function append(log, change)
  local last = redis.call('XREVRANGE', log, '+', '-', 'COUNT', '1')[1]
  local hash = redis.sha1hex((last and last[2][2] or '') .. nonce)
  local link = struct.pack('>I6', tonumber(hash:sub(1, 12), 16))
  redis.call('XADD', log, 'MAXLEN', '~', LOG_LENGTH, '1-*', 'e', link .. change)
  if not last then
    expire(log, LOG_LIFE_MS) -- open_log renews it
  end
end

-- These encode fields of record.Ending, to follow a change.
local function ending_sessions(tag, serials)
  return '\10' .. string.char(#tag) .. tag .. '\18\8' .. table.concat(serials, '\18\8')
end
local function ending_birth(birth) return '\25' .. struct.pack('<I8', birth) end
local function ending_cutoff(seconds) return '\65' .. struct.pack('<I8', seconds) end

-- Births keep up with the clock, so that a Redis which has gone back gives none out again.
local BIRTHS_PER_MS = 32

local function next_birth(counters, at_least)
  local birth = math.max((redis.call('HGET', counters, 'born') or 0) + 1, redis_now_ms() * BIRTHS_PER_MS, at_least or 0)
  redis.call('HSET', counters, 'born', string.format('%d', birth))
  return birth
end

local function longest_lease_ms(leases)
  local longest = 0
  for _, lease in ipairs(redis.call('ZRANGE', leases, redis_now_ms(), '+inf', 'BYSCORE')) do
    longest = math.max(longest, tonumber(lease))
  end
  return longest
end

