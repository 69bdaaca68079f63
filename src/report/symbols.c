#include "report/symbols.h"

#include "analysis/respell.h"

#include <libiberty/demangle.h>
#include <stdlib.h>
#include <string.h>

const char *readable_name(Arena *arena, const char *name)
{
    const char *path = llvm_name_path(arena, name);
    const char *symbol = path ? name + strlen(path) + 1 : name;
    char *demangled = cplus_demangle(symbol, DMGL_PARAMS | DMGL_ANSI | DMGL_AUTO);
    const char *readable = arena_text(arena, demangled ? demangled : symbol);

    free(demangled);
    return path ? arena_format(arena, "%s (%s)", readable, path) : readable;
}
