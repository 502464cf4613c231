-- Ends one session. Returns how many were live (0 or 1) and the longest lease.
--
-- KEYS[5]  the session's own Hash, if it spilled
-- ARGV[5]  its serial
-- ARGV[6]  the digest that its token must have, or nothing

local spilled, serial, digest = KEYS[5], ARGV[5], ARGV[6]

-- Logged even if nothing is found: an earlier revoke may still be waiting.
append(log, change)

local home = redis.call('HEXISTS', subject, serial) == 1 and subject or spilled
local sessions = load(home)
local session, revoked = sessions[serial], 0
if session and (digest == '' or digest == session.digest) then
  revoked = bury(home, session)
  expire_after_last(home, sessions)
  if home == spilled then
    revoked = revoked * redis.call('ZREM', index, serial)
  end
end
return { revoked, longest_lease_ms() }
