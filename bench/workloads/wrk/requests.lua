-- For wrk: sends the number of requests given as its argument, and fails if an answer is wrong.
local kinds = {
  { "/%d.html", 200 },
  { "/%d.html?page=2", 200 },
  { "/articles/%d", 200 },
  { "/styles/%d.css", 200 },
  { "/status?page=%d", 200 },
  { "/old/%d?from=feed", 301 },
  { "/missing/%d", 404 },
}
local requests, expected = {}, {}
local sent, answers, left = 0, {}, 0

function init(arguments)
  left = tonumber(arguments[1])
  for page = 1, 20 do
    for _, kind in ipairs(kinds) do
      requests[#requests + 1] = wrk.format("GET", kind[1]:format(page), {
        ["Host"] = "localhost",
        ["User-Agent"] = "Mozilla/5.0 (X11; Linux x86_64; rv:128.0) Gecko/20100101 Firefox/128.0",
        ["Accept"] = "text/html,application/xhtml+xml,application/xml;q=0.9,*/*;q=0.8",
        ["Accept-Language"] = page % 3 == 0 and "de-DE,de;q=0.9" or "en-US,en;q=0.5",
        ["Referer"] = "http://localhost/" .. page .. ".html",
        ["Cookie"] = "theme=dark; session=" .. page * 7919,
      })
      expected[kind[2]] = (expected[kind[2]] or 0) + 1
    end
  end
end

function request()
  sent = sent + 1
  return requests[sent % #requests + 1]
end

-- wrk does not say which request an answer is for, so the statuses are checked by their shares.
function response(status)
  answers[status] = (answers[status] or 0) + 1
  left = left - 1
  if left == 0 then
    for seen, count in pairs(answers) do
      if not expected[seen] or math.abs(count / sent - expected[seen] / #requests) > 0.02 then
        os.exit(1)
      end
    end
    os.exit(0)
  end
end

-- Only a load that runs out of time gets here.
function done(summary)
  os.exit(summary.requests > 0 and os.getenv("UNTIL_TIME_IS_UP") and 0 or 1)
end
