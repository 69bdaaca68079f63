#include "toolchain/plugin.h"

#include "abi/notes.h"
#include "base/child.h"
#include "base/file.h"
#include "base/path.h"

#include <string.h>

static bool has_plugin_release(const Compiler *compiler)
{
    return compiler->family == COMPILER_CLANG && (compiler->major == 19 || compiler->major == 22);
}

const char *plugin_path(Arena *arena, const char *helpers, const Compiler *compiler)
{
    return arena_format(arena, "%s/plugin-%d.so", helpers, compiler->major);
}

void plugin_add_load_flags(Arena *arena, const char *plugin, const char *const *options,
                           Words *flags)
{
    /* Only -fplugin loads it early enough for its options to be known. It is also the flag by which
     * ccache notices a changed plugin. */
    words_add_all(arena, flags,
                  LIST(arena_format(arena, "-fplugin=%s", plugin),
                       arena_format(arena, "-fpass-plugin=%s", plugin)));
    for (; *options; options++)
        words_add_all(arena, flags, LIST("-Xclang", "-mllvm", "-Xclang", *options));
}

PluginState plugin_examine(Arena *arena, const char *helpers, const Compiler *compiler,
                           const char *scratch)
{
    const char *plugin = plugin_path(arena, helpers, compiler);
    Words flags = {0};

    if (!has_plugin_release(compiler))
        return PLUGIN_WRONG_COMPILER;
    if (!compiler->targets_x86_64)
        return PLUGIN_WRONG_TARGET;
    if (!file_exists(plugin))
        return PLUGIN_MISSING;
    /* The status tells nothing: without the plugin, LLVM takes its option for -h and succeeds. */
    words_add_all(arena, &flags, LIST("-S", "-o", "-", "-fprofile-generate"));
    plugin_add_load_flags(arena, plugin, LIST("-hone-map"), &flags);
    return compiler_passes_trial(arena, compiler, &flags, MAP_SECTION, scratch)
               ? PLUGIN_WORKS
               : PLUGIN_DOES_NOT_LOAD;
}

bool plugin_suits_linker(Arena *arena, const char *helpers, const Compiler *compiler,
                         const Words *link_flags, const char *scratch)
{
    Words flags = {0};

    words_add_all(arena, &flags, link_flags->items);
    words_add_all(
        arena, &flags,
        LIST("-flto=thin", "-Wl,-v", "-Xlinker",
             arena_format(arena, "--load-pass-plugin=%s", plugin_path(arena, helpers, compiler))));
    return compiler_passes_trial(arena, compiler, &flags,
                                 arena_format(arena, "LLD %d.", compiler->major), scratch);
}

const char *plugin_package(Arena *arena, const Compiler *compiler)
{
    return arena_format(arena, "llvm-%d-dev", compiler->major);
}

const char *plugin_explain(Arena *arena, PluginState state, const Compiler *compiler)
{
    const char *label = compiler_label(arena, compiler);

    switch (state) {
    case PLUGIN_WRONG_COMPILER:
        return arena_format(arena,
                            "--sample needs Clang " PLUGIN_RELEASES ", and this build uses %s. "
                            "Build with CC=clang-19 CXX=clang++-19, or train with --instrument",
                            label);
    case PLUGIN_WRONG_TARGET:
        return arena_format(arena,
                            "--sample works only for Linux on x86-64, and this build runs %s for "
                            "another target. Train with --instrument",
                            label);
    case PLUGIN_MISSING:
        return arena_format(arena,
                            "--sample needs Hone's plugin for %s, and Hone was built without it. "
                            "Install %s and build Hone again, or train with --instrument",
                            label, plugin_package(arena, compiler));
    case PLUGIN_DOES_NOT_LOAD:
        return arena_format(arena,
                            "--sample needs Hone's plugin, which %s (%s) cannot load. Use the "
                            "Clang of the LLVM that Hone was built against, build Hone again "
                            "against this one's, or train with --instrument",
                            label, compiler->program);
    default:
        return "";
    }
}
