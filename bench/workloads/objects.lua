-- Objects: trees of small tables, with methods found through metatables, and much garbage.
local Node = {}
Node.__index = Node

function Node.new(depth)
  if depth == 0 then return setmetatable({ weight = 1 }, Node) end
  return setmetatable({ left = Node.new(depth - 1), right = Node.new(depth - 1), weight = depth }, Node)
end

function Node:total()
  if not self.left then return self.weight end
  return self.weight + self.left:total() + self.right:total()
end

local kept, sum = Node.new(13), 0
for _ = 1, 300 do sum = sum + Node.new(10):total() end
print(sum, kept:total())
