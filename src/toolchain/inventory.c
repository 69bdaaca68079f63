#include "toolchain/inventory.h"

#include "base/child.h"
#include "base/file.h"
#include "base/path.h"
#include "toolchain/exchange.h"
#include "toolchain/names.h"

#include <glob.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

/* Adds the programs on PATH that match, each under its first name only. */
static void find_programs(Arena *arena, const char *pattern, Words *programs)
{
    const char *folders = getenv("PATH");

    for (; folders && *folders; folders += strspn(folders, ":")) {
        size_t length = strcspn(folders, ":");
        glob_t found;

        if (glob(arena_format(arena, "%.*s/%s", (int)length, folders, pattern), 0, NULL, &found) ==
            0) {
            for (size_t i = 0; i < found.gl_pathc; i++) {
                const char *program = path_search(arena, path_name(found.gl_pathv[i]));

                if (program)
                    words_add_once(arena, programs, program);
            }
            globfree(&found);
        }
        folders += length;
    }
}

static Words find_compilers(Arena *arena)
{
    Words candidates = {0}, real_paths = {0}, compilers = {0};

    for (const char *const *variable = LIST("CC", "CXX"); *variable; variable++) {
        const char *program = getenv(*variable) ? path_search(arena, getenv(*variable)) : NULL;

        if (program)
            words_add(arena, &candidates, program);
    }

    size_t chosen = candidates.count;
    for (const char *const *pattern =
             LIST("clang-[0-9]*", "gcc-[0-9]*", "clang", "gcc", "cc", "rustc");
         *pattern; pattern++)
        find_programs(arena, *pattern, &candidates);
    for (size_t i = 0; i < candidates.count; i++) {
        const char *program = candidates.items[i];
        char real_path[PATH_MAX];

        if ((i >= chosen && !is_compiler_name(path_name(program)) &&
             !is_rustc_name(path_name(program))) ||
            !realpath(program, real_path))
            continue;

        const char *identity =
            is_launcher_name(path_name(real_path)) ? program : arena_text(arena, real_path);
        if (!words_contain(&real_paths, identity)) {
            words_add(arena, &real_paths, identity);
            words_add(arena, &compilers, program);
        }
    }
    return compilers;
}

static bool examine(Inventory *inventory, const char *program, const char *scratch, Error *error)
{
    Arena *arena = &inventory->arena;
    InstalledCompiler *found = ARRAY_ADD(arena, &inventory->compilers);

    if (!found)
        return FAIL_MEMORY(error);
    if (!compiler_identify(arena, program, scratch, NULL, &found->compiler, error))
        return false;
    found->supported = compiler_supported(&found->compiler);
    found->plugin = plugin_examine(arena, inventory->helpers, &found->compiler, scratch);
    if (!found->supported)
        return true;
    found->has_runtime = compiler_has_runtime(arena, &found->compiler, scratch);
    found->lto = compiler_lto_route(arena, &found->compiler, scratch);
    if (!found->has_runtime)
        words_add(arena, &found->missing, compiler_runtime_package(arena, &found->compiler));
    if (found->lto == LTO_NONE)
        words_add(arena, &found->missing, compiler_lto_package(arena, &found->compiler));
    if (found->plugin == PLUGIN_MISSING)
        words_add(arena, &found->missing, plugin_package(arena, &found->compiler));
    for (size_t i = 0; i < found->missing.count; i++)
        words_add_once(arena, &inventory->missing, found->missing.items[i]);
    inventory->ready |= found->has_runtime;
    return interrupts_check(error);
}

bool inventory_take(Inventory *inventory, Error *error)
{
    Arena *arena = &inventory->arena;
    Words compilers = find_compilers(arena);
    const char *scratch = NULL;

    inventory->helpers = "";
    if (!helpers_locate(arena, &inventory->helpers, error))
        inventory->problem = arena_text(arena, error->message);

    bool ok = folder_create_temporary(arena, NULL, "hone-trial", &scratch, error);
    for (size_t i = 0; ok && i < compilers.count; i++)
        ok = examine(inventory, compilers.items[i], scratch, error);
    folder_remove(scratch);
    if (!ok || !bolt_find(arena, 0, &inventory->bolt, error))
        return false;
    for (const char *const *pattern = LIST("ld.bfd", "ld.gold", "ld.lld*", "ld.mold"); *pattern;
         pattern++)
        find_programs(arena, *pattern, &inventory->linkers);
    if (!inventory->ready && !inventory->missing.count)
        words_add_all(arena, &inventory->missing, LIST("clang-19", "libclang-rt-19-dev", "lld-19"));
    inventory->ready &= !inventory->problem;
    return arena_check(arena, error);
}
