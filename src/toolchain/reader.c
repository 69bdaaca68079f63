#include "toolchain/reader.h"

#include "base/file.h"
#include "base/path.h"
#include "toolchain/compiler.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum { MOST_RELEASE = 999 };

static int release_at(const char *text)
{
    long release = isdigit((unsigned char)*text) ? strtol(text, NULL, 10) : 0;

    return release <= MOST_RELEASE ? (int)release : 0;
}

static ProfileReader parse_name(const char *name)
{
    static const char *const llvm_names[] = {"clang++", "clang", "llvm-profdata", "llvm-cov",
                                             "llvm"};
    size_t word = strcspn(name, "0123456789");
    int release = name[word + strspn(name + word, "0123456789.")] ? 0 : release_at(name + word);

    if (word && strchr("-_ ", name[word - 1]))
        word--;
    for (size_t i = 0; i < COUNT_OF(llvm_names); i++)
        if (word == strlen(llvm_names[i]) && strncasecmp(name, llvm_names[i], word) == 0)
            return (ProfileReader){.llvm_release = release};
    if (word == 3 && (strncasecmp(name, "gcc", 3) == 0 || strncasecmp(name, "g++", 3) == 0))
        return (ProfileReader){.gcc_release = release};
    return (ProfileReader){0};
}

static bool ask(Arena *arena, const char *program, ProfileReader *reader, Error *error)
{
    Compiler compiler = {0};
    const char *scratch;

    if (!folder_create_temporary(arena, NULL, "hone-for", &scratch, error))
        return false;

    bool ok = compiler_identify(arena, program, scratch, NULL, &compiler, error);
    if (compiler.family == COMPILER_RUST)
        reader->llvm_release = compiler.llvm;
    else if (compiler.family == COMPILER_CLANG)
        reader->llvm_release = compiler.major;
    else if (compiler.family == COMPILER_GCC)
        reader->gcc_release = compiler.major;
    folder_remove(scratch);
    return ok;
}

bool profile_reader_identify(Arena *arena, const char *name, ProfileReader *reader, Error *error)
{
    const char *program = path_search(arena, name);

    *reader = (ProfileReader){0};
    if (program && !ask(arena, program, reader, error))
        return false;
    if (!reader->llvm_release && !reader->gcc_release)
        *reader = parse_name(name);
    return reader->llvm_release || reader->gcc_release ||
           FAIL_USAGE(error,
                      "wanted a Clang, GCC or rustc on this machine, or a name with a release such "
                      "as clang-19, found %s",
                      name);
}
