// run_regex PATTERNS TEXT: counts what each pattern's one group captures in each line.
#include <re2/re2.h>

#include <fstream>
#include <iostream>
#include <string>
#include <vector>

static std::vector<std::string> read_lines(const char *path)
{
    std::ifstream file(path);
    std::vector<std::string> lines;

    for (std::string line; std::getline(file, line);)
        lines.push_back(line);
    return lines;
}

int main(int argc, char **argv)
{
    if (argc < 3)
        return 1;

    const std::vector<std::string> lines = read_lines(argv[2]);
    for (const std::string &pattern : read_lines(argv[1])) {
        const RE2 regex(pattern);
        size_t bytes = 0;

        if (!regex.ok())
            return 1;
        for (const std::string &line : lines) {
            re2::StringPiece rest(line), group;

            while (RE2::FindAndConsume(&rest, regex, &group))
                bytes += group.size();
        }
        std::cout << bytes << '\n';
    }
    return 0;
}
