-- Shared by the scripts that change sessions. session.go describes the fields.
--
-- KEYS[1]  the shard's log
-- KEYS[2]  the shard's leases
-- KEYS[3]  the subject's Hash
-- KEYS[4]  the subject's index of spilled sessions
-- ARGV[3]  the change to log
-- ARGV[4]  the time, in Unix milliseconds

local log, leases, subject, index = KEYS[1], KEYS[2], KEYS[3], KEYS[4]
local change, now = ARGV[3], tonumber(ARGV[4])

local SERIAL_SIZE = 8
local STATE = '>BI6c16'
local LIVE, REVOKED = 0, 1
local TOMBSTONE_MS = 5 * 60 * 1000

-- Returns a Hash's sessions by serial, and how many fields they take. Those that
-- have been over for longer than the buffer are deleted on the way.
local function load(key)
  local flat, sessions = redis.call('HGETALL', key), {}
  for i = 1, #flat, 2 do
    local serial = flat[i]:sub(1, SERIAL_SIZE)
    local session = sessions[serial] or { serial = serial, parts = {}, ends = 0 }
    sessions[serial] = session
    if flat[i] ~= serial then
      table.insert(session.parts, flat[i])
    elseif #flat[i + 1] >= 23 then
      session.status, session.ends, session.digest = struct.unpack(STATE, flat[i + 1])
    end
  end
  local fields = #flat / 2
  for serial, session in pairs(sessions) do
    if session.ends + BUFFER_MS < now then
      fields = fields - redis.call('HDEL', key, serial, unpack(session.parts))
      sessions[serial] = nil
    end
  end
  return sessions, fields
end

local function expire_after_last(key, sessions)
  local ends = 0
  for _, session in pairs(sessions) do
    ends = math.max(ends, session.ends)
  end
  expire(key, ends - now)
end

-- Leaves a tombstone, so that a refusal can say why. Returns 1 if the session was live.
-- An expired one is buried too: by another replica's clock it may still be live.
local function bury(key, session)
  if session.status == REVOKED then
    return 0
  end
  local was_live = session.ends > now
  session.ends = math.min(session.ends, now + TOMBSTONE_MS)
  redis.call('HSET', key, session.serial, struct.pack(STATE, REVOKED, session.ends, session.digest))
  for _, part in ipairs(session.parts) do
    redis.call('HDEL', key, part)
  end
  return was_live and 1 or 0
end

local function longest_lease_ms()
  local longest = 0
  for _, lease in ipairs(redis.call('ZRANGE', leases, redis_now_ms(), '+inf', 'BYSCORE')) do
    longest = math.max(longest, tonumber(lease))
  end
  return longest
end

