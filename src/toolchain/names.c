#include "toolchain/names.h"

#include <string.h>

/* Whether the name is one of the stems, perhaps after a target and before a version. */
static bool has_stem(const char *name, const char *const *stems, size_t count)
{
    size_t length = strlen(name);

    while (length && strchr("0123456789.", name[length - 1]))
        length--;
    if (length && name[length] && name[length - 1] == '-')
        length--;
    for (size_t i = 0; i < count; i++) {
        size_t size = strlen(stems[i]);

        if (length >= size && memcmp(name + length - size, stems[i], size) == 0 &&
            (length == size || name[length - size - 1] == '-'))
            return true;
    }
    return false;
}

bool is_compiler_name(const char *name)
{
    static const char *const drivers[] = {"cc", "c++", "gcc", "g++", "clang", "clang++"};

    /* cc1 is GCC's compiler proper, and runs below a driver. */
    return strcmp(name, "cc1") != 0 && has_stem(name, drivers, sizeof drivers / sizeof *drivers);
}

bool is_linker_name(const char *name)
{
    static const char *const linkers[] = {"ld", "ld.bfd", "ld.gold", "ld.lld", "ld.mold", "mold"};

    return has_stem(name, linkers, sizeof linkers / sizeof *linkers);
}

bool is_rustc_name(const char *name)
{
    return strcmp(name, "rustc") == 0;
}

bool is_launcher_name(const char *name)
{
    return strcmp(name, "ccache") == 0 || strcmp(name, "sccache") == 0 ||
           strcmp(name, "distcc") == 0 || strcmp(name, "icecc") == 0;
}
