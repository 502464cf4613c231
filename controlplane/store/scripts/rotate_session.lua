-- Spends a refresh token. Returns the outcome and what goes with it:
--
--   rotated
--   repeated  the sealed successor: it was spent within the grace time
--   replayed  the longest lease: it was spent before that, and the session has ended
--   dead
--
-- KEYS[6]   the session's own Hash, if it spilled
-- KEYS[7]   its spent refresh tokens, each with the end of its grace and its successor
-- KEYS[8]   its access tokens other than the main one, by expiry
-- ARGV[5]   the serial
-- ARGV[6]   the digest of the token to spend
-- ARGV[7]   the session's next state
-- ARGV[8]   the sealed successor, or nothing for a token that is known to be spent
-- ARGV[9]   the grace time, in milliseconds
-- ARGV[10]  the digest and scope of the access token to add to those
-- ARGV[11]  its expiry, in Unix milliseconds
-- ARGV[12]  the subject's tag

local spent, extras = KEYS[7], KEYS[8]
local serial, presented, successor, grace_ms = ARGV[5], ARGV[6], ARGV[8], tonumber(ARGV[9])
local extra, extra_ends = ARGV[10], tonumber(ARGV[11])

-- Of each kind, or one client that refreshed in a loop could fill Redis.
local MAX_KEPT = 32
-- For a replica whose clock is behind.
local SLACK_MS = 1000

local session = find(serial, KEYS[6])
local function replayed()
  append(log, string.char(CHANGED) .. serial .. ending_sessions(ARGV[12], { serial }))
  bury(session, REUSED)
  return { 'replayed', longest_lease_ms(leases) }
end

if session and session.status == REUSED then
  return replayed() -- perhaps by a run of this call whose answer was lost
elseif not session or not is_live(session) then
  return { 'dead' }
end

-- The grace time runs on Redis's clock, which all replicas share.
if session.refresh ~= presented or successor == '' then
  for _, kept in ipairs(redis.call('LRANGE', spent, 0, -1)) do
    local digest, grace_ends, sealed_at = struct.unpack('>c16I6', kept)
    if digest == presented and redis_now_ms() < grace_ends then
      return { 'repeated', kept:sub(sealed_at) }
    end
  end
  return replayed()
end

append(log, change)
if redis.call('RPUSH', spent, struct.pack('>c16I6', presented, redis_now_ms() + grace_ms) .. successor) > MAX_KEPT then
  redis.call('LPOP', spent)
end
expire(spent, grace_ms)

if extra_ends + SLACK_MS > now then
  redis.call('ZREMRANGEBYSCORE', extras, '-inf', now - SLACK_MS)
  if redis.call('ZCARD', extras) >= MAX_KEPT then
    redis.call('ZREMRANGEBYRANK', extras, 0, 0)
    append(log, string.char(CHANGED) .. serial)
  end
  redis.call('ZADD', extras, ARGV[11], extra)
  extend(extras, extra_ends - now)
end

local after = decode(session.home, serial, ARGV[7])
session.access, session.access_ends, session.refresh = after.access, after.access_ends, after.refresh
save_use(session, after.idles)
return { 'rotated' }
