#include "serve.h"

#include <json/json.h>

void *worker_open(void)
{
    return Json::CharReaderBuilder().newCharReader();
}

int worker_answer(void *worker, unsigned request)
{
    std::string text = "[";
    Json::Value root;

    for (unsigned i = request; i < request + 8; i++)
        text += R"({"id": )" + std::to_string(i) + R"(, "tags": ["new", 2.5, null], "to": {}},)";
    text.back() = ']';
    return static_cast<Json::CharReader *>(worker)->parse(text.data(), text.data() + text.size(),
                                                          &root, nullptr) &&
           !Json::writeString(Json::StreamWriterBuilder(), root).empty();
}
