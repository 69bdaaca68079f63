#include "serve.h"

#include <re2/re2.h>

void *worker_open(void)
{
    return new RE2(R"re("(?:GET|POST) ([^ ?"]+).*" 200)re");
}

int worker_answer(void *worker, unsigned request)
{
    re2::StringPiece path;

    for (unsigned i = request; i < request + 40; i++)
        if (!RE2::PartialMatch("10.0.0.1 \"GET /shop/item-" + std::to_string(i) + "?id=7\" 200 512",
                               *static_cast<RE2 *>(worker), &path))
            return false;
    return true;
}
