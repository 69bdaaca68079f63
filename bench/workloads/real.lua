-- Text: building, matching and counting strings, through closures and coroutines.
local function lines(count)
  return coroutine.wrap(function()
    for i = 1, count do
      coroutine.yield(string.format("user%d GET /shop/item-%x status=%d", i % 313, i * 31 % 4099,
                                    i % 11 == 0 and 404 or 200))
    end
  end)
end

local visits, failures, pieces = {}, 0, {}
for line in lines(110000) do
  local user, path, status = line:match("^(%w+) %u+ (%S+) status=(%d+)$")
  visits[user] = (visits[user] or 0) + 1
  if tonumber(status) ~= 200 then failures = failures + 1 end
  for part in path:gmatch("[^/]+") do pieces[#pieces % 512 + 1] = part:upper() end
  if #pieces == 512 then pieces = { (table.concat(pieces, ","):gsub("%-", "_")):sub(1, 8) } end
end

local users = {}
for user in pairs(visits) do users[#users + 1] = user end
table.sort(users)
print(#users, users[1], visits[users[1]], failures, pieces[1])
