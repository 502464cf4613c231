-- Ends all of a subject's sessions, in a time that does not depend on their
-- number. Returns how many were live, or -1 if that is not known, and the longest lease.
--
-- KEYS[6]  a new key, where the index is left for the caller to sweep
-- KEYS[7]  the shard's counters
-- ARGV[5]  the serial of a session to spare, or nothing

local taken, spared = KEYS[6], ARGV[5]

-- A second run would free the first one's index in one long step, and leave its sessions unswept.
if redis.call('EXISTS', taken) == 1 then
  append(log, change)
  return { -1, longest_lease_ms(leases) }
end

-- Logged even if nothing is found: an earlier revoke may still be waiting.
append(log, change .. ending_birth(next_birth(KEYS[7])))

local revoked, sessions = 0, load()
for _, session in ipairs(sessions) do
  if session.serial ~= spared then
    revoked = revoked + bury(session, REVOKED)
  end
end
expire_after_last(sessions)

local life_ms = redis.call('PTTL', index)
if life_ms ~= -2 then
  local spared_deadline, spared_birth = redis.call('ZSCORE', index, spared), redis.call('ZSCORE', births, spared)
  redis.call('ZREM', index, spared)
  revoked = revoked + redis.call('ZCOUNT', index, now + 1, '+inf')
  if redis.call('EXISTS', index) == 1 then
    redis.call('RENAME', index, taken)
  end
  redis.call('UNLINK', births)
  if spared_deadline then
    for key, score in pairs({ [index] = spared_deadline, [births] = spared_birth or 0 }) do
      redis.call('ZADD', key, score, spared)
      redis.call('PEXPIRE', key, life_ms)
    end
  end
end
return { revoked, longest_lease_ms(leases) }
