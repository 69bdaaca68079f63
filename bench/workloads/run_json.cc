// run_json FILE TIMES: parses a document, walks it and writes it out again.
#include <json/json.h>

#include <cstdlib>
#include <fstream>
#include <iostream>
#include <memory>
#include <sstream>

static size_t count_leaves(const Json::Value &value)
{
    size_t leaves = value.isArray() || value.isObject() ? 0 : 1;

    for (const Json::Value &child : value)
        leaves += count_leaves(child);
    return leaves;
}

int main(int argc, char **argv)
{
    if (argc < 3)
        return 1;

    std::ostringstream contents;
    contents << std::ifstream(argv[1]).rdbuf();

    const std::string text = contents.str();
    const std::unique_ptr<Json::CharReader> reader(Json::CharReaderBuilder().newCharReader());
    for (long times = std::strtol(argv[2], nullptr, 10); times > 0; times--) {
        Json::Value root;

        if (!reader->parse(text.data(), text.data() + text.size(), &root, nullptr))
            return 1;
        std::cout << count_leaves(root) << ' '
                  << Json::writeString(Json::StreamWriterBuilder(), root).size() << '\n';
    }
    return 0;
}
