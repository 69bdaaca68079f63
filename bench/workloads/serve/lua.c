#include "serve.h"

#include <lauxlib.h>
#include <lualib.h>

static const char handler[] =
    "local request, visits = ..., {}\n"
    "for i = request, request + 19 do\n"
    "  local line = string.format('user%d GET /shop/item-%x status=200', i % 313, i * 31 % 4099)\n"
    "  local user, path = line:match('^(%w+) %u+ (%S+) status=(%d+)$')\n"
    "  for part in path:gmatch('[^/]+') do visits[#visits + 1] = user .. part:upper() end\n"
    "end\n"
    "return table.concat(visits, ',')\n";

void *worker_open(void)
{
    lua_State *state = luaL_newstate();

    luaL_openlibs(state);
    luaL_loadstring(state, handler);
    return state;
}

int worker_answer(void *worker, unsigned request)
{
    lua_pushvalue(worker, 1);
    lua_pushinteger(worker, request);
    return lua_pcall(worker, 1, 0, 0) == LUA_OK;
}
