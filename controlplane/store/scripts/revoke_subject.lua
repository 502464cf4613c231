-- Ends all of a subject's sessions, in a time that does not depend on their
-- number. Returns how many were live and the longest lease.
--
-- KEYS[5]  a new key, where the index is left for the caller to sweep

-- Logged even if nothing is found: an earlier revoke may still be waiting.
append(log, change)

-- A spilled session lives only while the index lists it.
local revoked = redis.call('ZCOUNT', index, now + 1, '+inf')
if redis.call('EXISTS', index) == 1 then
  redis.call('RENAME', index, KEYS[5])
end

local sessions = load(subject)
for _, session in pairs(sessions) do
  revoked = revoked + bury(subject, session)
end
expire_after_last(subject, sessions)
return { revoked, longest_lease_ms() }
