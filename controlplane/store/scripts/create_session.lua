-- Stores a new session and logs its token's fingerprint. Returns the outcome, the
-- longest lease if there is a limit, and the serials of the sessions that made way.
-- A second run changes nothing.
--
-- KEYS[6]   the session's own Hash, should it spill
-- KEYS[7]   the subject's standing
-- KEYS[8]   the shard's counters
-- KEYS[9]   the shard's crowded subjects
-- KEYS[10]  the authorization code to spend, if any
-- ARGV[5]   the subject's tag
-- ARGV[6]   the session's serial
-- ARGV[7]   its state
-- ARGV[8]   its claims
-- ARGV[9]   the most sessions that the subject may have, or 0
-- ARGV[10]  1 to refuse at that limit, rather than end the oldest
-- ARGV[11]  the name of its client's cutoff

local spilled, standing, counters, crowded, code = KEYS[6], KEYS[7], KEYS[8], KEYS[9], KEYS[10]
local tag, serial, claims, limit, refuse, client = ARGV[5], ARGV[6], ARGV[8], tonumber(ARGV[9]), ARGV[10] == '1', ARGV[11]
local session, kicked = decode(subject, serial, ARGV[7]), {}

-- A check reads the subject's whole Hash, so logins keep it small.
local MAX_FIELDS = 48

local function answer(outcome)
  return { outcome, limit > 0 and longest_lease_ms(leases) or 0, unpack(kicked) }
end

local function code_refusal(fence)
  local made = struct.unpack('>I6', redis.call('GET', code) or string.rep('\0', 6))
  if made == 0 then
    return 'spent'
  end
  local cutoffs = redis.call('HMGET', counters, 'all', client)
  if made < math.max(tonumber(fence or 0), tonumber(cutoffs[1] or 0), tonumber(cutoffs[2] or 0)) then
    return 'withdrawn'
  end
end

local function spill(fields, listed)
  redis.call('HSET', spilled, unpack(fields))
  expire(spilled, kept_until(session) - now)
  if listed == 0 then
    redis.call('UNLINK', births)
    redis.call('HSET', standing, 'settled', redis.call('HGET', counters, 'edition') or NO_EDITION)
  else
    shed(now - SHED_AFTER_MS)
  end
  redis.call('ZADD', index, deadline(session), serial)
  redis.call('ZADD', births, session.born, serial)
  for _, key in ipairs({ index, births, standing }) do
    extend(key, kept_until(session) - now)
  end
  if listed >= CROWD and redis.call('ZADD', crowded, 'NX', now, tag) == 1 then
    expire(crowded, CROWD_LIFE_MS)
  end
end

local twin = find(serial, spilled)
if twin then
  -- Only a code fixes a serial ahead, so another token means that it was used twice.
  if code and twin.access ~= session.access then
    return answer('spent')
  end
  -- The first run's answer was lost, so nobody has buried these.
  kicked = redis.call('ZRANGE', index, KICKED_SCORE, KICKED_SCORE, 'BYSCORE', 'LIMIT', 0, BATCH)
  return answer('repeated')
end
local blocked, fence = unpack(redis.call('HMGET', standing, 'blocked', 'fence'))
local refusal = code and code_refusal(fence) or blocked and tonumber(blocked) > now and 'blocked'
if refusal then
  return answer(refusal)
end

-- A busy subject's Hash is not worth the reading.
local listed = redis.call('ZCARD', index)
local sessions = (limit > 0 or listed < MAX_FIELDS) and load()
refusal = limit > 0 and make_room(sessions, tag, limit, refuse, kicked)
if refusal then
  return answer(refusal)
end

if code then
  redis.call('SETRANGE', code, 0, string.rep('\0', 6))
end
append(log, change)
session.born = next_birth(counters)
local fields = { serial, encode(session), unpack(claim_fields(serial, claims)) }
if sessions and (#sessions > 0 and redis.call('HLEN', subject) or 0) + #fields / 2 <= MAX_FIELDS then
  redis.call('HSET', subject, unpack(fields))
  sessions[#sessions + 1] = session
  expire_after_last(sessions)
else
  spill(fields, listed)
end
return answer('created')
