-- Sends, in random order, the requests in the file named by the first argument: a line each, of
-- method, target and body. With a second argument, 429 is counted and is no error.
-- Prints one line of JSON at the end.

local requests = {}
local threads = {}
throttled = 0

function setup(thread)
    table.insert(threads, thread)
end

function init(arguments)
    for line in io.lines(arguments[1]) do
        local method, target, body = line:match("^(%S+) (%S+) (.*)$")
        table.insert(requests, wrk.format(method, target, {}, body ~= "" and body or nil))
    end
    -- Only where it is needed: looking at each reply slows wrk down.
    if arguments[2] then
        response = function(status)
            if status == 429 then throttled = throttled + 1 end
        end
    end
end

function request()
    return requests[math.random(#requests)]
end

function done(summary, latency)
    local refused = 0
    for _, thread in ipairs(threads) do refused = refused + thread:get("throttled") end
    local e = summary.errors
    print(string.format(
        '{"errors":%d,"throttled":%d,"rate":%.1f,"p50_ms":%f,"p99_ms":%f,"p999_ms":%f,"max_ms":%f}',
        e.connect + e.read + e.write + e.timeout + e.status - refused, refused,
        (summary.requests - refused) / summary.duration * 1e6, latency:percentile(50) / 1e3,
        latency:percentile(99) / 1e3, latency:percentile(99.9) / 1e3, latency.max / 1e3))
end
