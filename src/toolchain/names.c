#include "toolchain/names.h"

#include <string.h>

bool is_compiler_name(const char *name)
{
    static const char *const drivers[] = {"cc", "c++", "gcc", "g++", "clang", "clang++"};
    size_t length = strlen(name);

    while (length && strchr("0123456789.", name[length - 1]))
        length--;
    /* cc1 is GCC's compiler proper, and runs below a driver. */
    if (strcmp(name, "cc1") == 0)
        return false;
    if (length && name[length] && name[length - 1] == '-')
        length--;
    for (size_t i = 0; i < sizeof drivers / sizeof *drivers; i++) {
        size_t size = strlen(drivers[i]);

        if (length >= size && memcmp(name + length - size, drivers[i], size) == 0 &&
            (length == size || name[length - size - 1] == '-'))
            return true;
    }
    return false;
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
