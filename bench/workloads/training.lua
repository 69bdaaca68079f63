-- Calls, arithmetic, objects and small tables.
local function fibonacci(n)
  if n < 2 then return n end
  return fibonacci(n - 1) + fibonacci(n - 2)
end

local Vector = {}
Vector.__index = Vector
local function vector(x, y) return setmetatable({ x = x, y = y }, Vector) end
function Vector:add(other) return vector(self.x + other.x, self.y + other.y) end
function Vector:length() return math.sqrt(self.x * self.x + self.y * self.y) end

local function count_primes(limit)
  local composite, count = {}, 0
  for i = 1, limit do composite[i] = false end
  for i = 2, limit do
    if not composite[i] then
      count = count + 1
      for multiple = i * i, limit, i do composite[multiple] = true end
    end
  end
  return count
end

local position, distance = vector(0, 0), 0
for step = 1, 500000 do
  position = position:add(vector(step % 7 - 3, step % 5 - 2))
  distance = distance + position:length()
end

local numbers = {}
for i = 1, 60000 do numbers[i] = i * 7919 % 60013 end
table.sort(numbers, function(a, b) return a > b end)

print(fibonacci(30), count_primes(1000000), math.floor(distance), numbers[100])
