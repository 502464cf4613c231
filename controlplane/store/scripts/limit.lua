-- Holds a subject to its limit on sessions.

local function older(a, b)
  return a.born < b.born or a.born == b.born and a.serial < b.serial
end

-- Ends a spilled session without its key, which the caller could not know to pass.
local function kick_spilled(serial)
  redis.call('ZREM', births, serial)
  return redis.call('ZADD', index, 'XX', 'CH', KICKED_SCORE, serial)
end

-- Makes room for one more, and adds the serials of those it ends to kicked. Returns
-- nothing once there is room, and otherwise the outcome.
local function make_room(sessions, tag, limit, refuse, kicked)
  -- What is not counted must be past reviving by a use that is still on its way.
  if shed(now) then
    return 'again'
  end
  local live = {}
  for _, session in ipairs(sessions) do
    if is_live(session) then
      live[#live + 1] = session
    elseif session.idles > 0 then
      bury(session, REVOKED)
    end
  end

  local excess = #live + redis.call('ZCOUNT', index, now + 1, '+inf') + 1 - limit
  if excess <= 0 then
    return nil
  elseif refuse then
    return 'full'
  end

  local batch = math.min(excess, BATCH)
  local spilled = redis.call('ZRANGE', births, 0, batch - 1, 'WITHSCORES')
  for i = 1, #spilled, 2 do
    live[#live + 1] = { serial = spilled[i], born = tonumber(spilled[i + 1]) }
  end
  if #live == 0 then
    return 'unsettled'
  end
  table.sort(live, older)
  for i = 1, math.min(batch, #live) do
    local oldest = live[i]
    excess = excess - (oldest.home and bury(oldest, KICKED) or kick_spilled(oldest.serial))
    kicked[#kicked + 1] = oldest.serial
  end
  -- As in change.go: a session's hash is its serial, and a subject's starts its tag.
  append(log, string.char(CHANGED) .. (#kicked == 1 and kicked[1] or tag:sub(1, 8)) .. ending_sessions(tag, kicked))
  return excess > 0 and 'again' or nil
end

