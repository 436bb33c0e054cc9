-- For wrk. Its arguments are a path with KEY in it, and the highest random number to put there.
local requests = {}
local threads = 0

function setup(thread)
  threads = threads + 1
  thread:set("seed", threads)
end

function init(args)
  math.randomseed(seed)
  for id = 1, tonumber(args[2]) do
    requests[id] = wrk.format("GET", (args[1]:gsub("KEY", id)))
  end
end

function request()
  return requests[math.random(#requests)]
end

function done(summary, latency)
  local errors = summary.errors
  print(string.format("result %f %d %d %d", summary.requests / summary.duration * 1e6, latency:percentile(50),
    latency:percentile(99), errors.connect + errors.read + errors.write + errors.status + errors.timeout))
end
