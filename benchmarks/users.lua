-- For wrk: asks for random users' lists. Arguments: the first user, one past the last, a pause in ms, and a query.
local first, stop, query

function init(arguments)
  first, stop = tonumber(arguments[1]), tonumber(arguments[2])
  pause, query = tonumber(arguments[3]), arguments[4]
  math.randomseed(os.time())  -- Otherwise every run would ask for the same users.
  if pause == 0 then delay = nil end
end

function delay()
  return pause
end

function request()
  return wrk.format("GET", wrk.path .. "?" .. query .. "&user=" .. math.random(first, stop - 1))
end

function done(summary, latency)
  local errors = summary.errors
  local failed = errors.connect + errors.read + errors.write + errors.status + errors.timeout
  local rate = summary.requests / summary.duration * 1e6
  print(string.format('{"rate": %f, "p99_ms": %f, "failed": %d}', rate, latency:percentile(99) / 1000, failed))
end
