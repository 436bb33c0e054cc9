-- For wrk. Its arguments are a path with KEY in it, and the highest number to put there, in random order.
local requests = {}
local threads = 0
local sent = 0

function setup(thread)
  threads = threads + 1
  thread:set("seed", threads)
end

-- Shuffled beforehand, so that wrk walks through its memory in order and leaves the cores to the server.
function init(args)
  math.randomseed(seed)
  local ids = {}
  for id = 1, tonumber(args[2]) do
    local place = math.random(id)
    ids[id] = ids[place]
    ids[place] = id
  end
  -- The first thread is already running while the next one prepares, so this must be quick.
  local before, after = wrk.format("GET", args[1]):match("(.*)KEY(.*)")
  for place, id in ipairs(ids) do
    requests[place] = before .. id .. after
  end
end

function request()
  sent = sent % #requests + 1
  return requests[sent]
end

function done(summary, latency)
  local errors = summary.errors
  print(string.format("result %f %d %d %d", summary.requests / summary.duration * 1e6, latency:percentile(50),
    latency:percentile(99), errors.connect + errors.read + errors.write + errors.status + errors.timeout))
end
