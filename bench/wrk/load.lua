-- Sends each line of a file as a bearer token.
-- Arguments: the file, the expected status, how many tokens to send before ending
-- the run (0 to go round them until time is up), another right status or 0, how many
-- more headers to send, the size of a body, and a cookie to use instead, or nothing.

local ffi = require("ffi")
ffi.cdef("int getpid(void); int kill(int pid, int signal);")
local SIGINT = 2

local requests, sent, limit = {}, 0, 0
unexpected, inspected = 0, false -- globals, so that done() can read them from the thread

function init(args)
  local headers, size = {}, tonumber(args[6])
  for i = 1, tonumber(args[5]) do
    headers["X-Request-Detail-" .. i] = string.rep("v", 28)
  end
  local body = size > 0 and string.rep("b", size) or nil
  -- Built ahead, since wrk shares the processors with what it measures.
  for token in io.lines(args[1]) do
    if args[7] == "" then
      headers.Authorization = "Bearer " .. token
    else
      headers.Cookie = args[7] .. "=" .. token
    end
    requests[#requests + 1] = wrk.format(body and "POST" or "GET", nil, headers, body)
  end
  limit = tonumber(args[3])

  -- wrk itself counts statuses of 400 and over. Looking closer slows it down, so
  -- do that only where such a status is the right one.
  local expected, other = tonumber(args[2]), tonumber(args[4])
  inspected = expected >= 400
  if inspected then
    function response(status)
      if status ~= expected and status ~= other then unexpected = unexpected + 1 end
    end
  end
end

function request()
  sent = sent + 1
  if sent == limit then
    wrk.thread:stop()
    ffi.C.kill(ffi.C.getpid(), SIGINT) -- or wrk would sleep out its time, and count it
  end
  return requests[(sent - 1) % #requests + 1]
end

